#include "check/disk_cache.h"
#include "cli/commands.h"
#include "cli/completions.h"
#include "report/report.h"
#include "server/server.h"
#include "support/input_error.h"
#include "support/text.h"
#include "system/system.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#ifdef OOMLINT_MIMALLOC
#include <mimalloc.h>
#endif

#include <cerrno>
#include <new>
#include <thread>

namespace oomlint::cli {
namespace {

/// An option whose value is one of a few words, in the order of the enum's values from `first` on.
template <typename Enum>
void addChoice(CLI::App &app, const std::string &name, Enum &value,
               const std::vector<std::string> &words, const std::string &help, Enum first = {}) {
  const auto set = [&value, words, first](const std::string &word) {
    value = static_cast<Enum>(static_cast<int>(first) +
                              (std::ranges::find(words, word) - words.begin()));
  };
  app.add_option_function<std::string>(name, set, help)->check(CLI::IsMember(words))->type_name("");
}

void describeCache(CLI::App &app, std::filesystem::path &folder) {
  folder = DiskCache::defaultFolder();
  app.add_option_function<std::string>(
         "--cache-dir", [&folder](const std::string &given) { folder = given; },
         "Where the cache is (default: ~/.cache/oomlint)")
      ->type_name("FOLDER");
  if (app.get_name() != "clean") // declared later, so it wins
    app.add_flag_callback(
        "-n,--no-cache", [&folder] { folder.clear(); }, "Neither read nor write the cache");
}

void describeCheck(CLI::App &app, CheckCommand &command) {
  CheckOptions &options = command.options;
  app.add_option("paths", command.paths, "Files and folders to check (default: .)")
      ->type_name("PATH");
  const auto select = [&options](const std::vector<std::string> &rules) { options.select = rules; };
  for (CLI::Option *option :
       {app.add_option_function<std::vector<std::string>>(
            "--select", select, "Run only these rules: names, prefixes or ALL"),
        app.add_option("--extend-select", options.extendSelect, "Run these rules too"),
        app.add_option("--ignore", options.ignore, "Do not run these rules")})
    option->delimiter(',')->allow_extra_args(false)->type_name("RULE,...");
  app.add_option("-I,--include-dirs", options.includeDirs, "Look for C++ headers here too")
      ->allow_extra_args(false)
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->type_name("FOLDER");
  app.add_option("-D,--defines", options.defines, "Define a C++ macro")
      ->allow_extra_args(false)
      ->type_name("NAME[=VALUE]");
  app.add_option("-p,--compile-commands", options.compileCommands,
                 "The compile_commands.json to take include folders and macros from")
      ->type_name("PATH");
  app.add_option("--size-threshold", options.sizeThreshold,
                 "Report captures from this size on (default: 10MB)")
      ->type_name("SIZE");
  addChoice(app, "--output-format", command.format,
            {"full", "concise", "json", "json-lines", "sarif", "github", "gitlab", "junit"},
            "How to print findings (default: full)");
  addChoice(app, "--color", command.colour, {"auto", "always", "never"},
            "When to use colour (default: on a terminal)");
  addChoice(app, "--min-severity", options.minSeverity, {"note", "warning", "error"},
            "Hide findings below this (default: warning)");
  addChoice(app, "--fail-on", command.failOn, {"warning", "error"},
            "Exit with 1 from this severity on (default: warning)", Severity::Warning);
  app.add_option("--explain", command.explain, "Say why this line has a finding, a note or nothing")
      ->type_name("FILE:LINE");
  app.add_flag("--fix", command.fix, "Apply the safe fixes");
  app.add_flag("--unsafe-fixes", command.unsafeFixes,
               "Include the fixes that could not be proved safe");
  app.add_flag("--diff", command.diff, "Print what --fix would change, and write nothing");
  app.add_flag("--strict", options.strict,
               "Parse every file, and exit with 2 if one is not fully analysed");
  app.add_flag_callback(
      "--no-prefilter", [&options] { options.prefilter = false; },
      "Skip no file of the project; the findings are the same");
  CLI::Option *isolated =
      app.add_flag("--isolated", options.config.isolated, "Ignore config files");
  app.add_option_function<std::string>(
         "--config",
         [&options](const std::string &file) {
           options.config.file = std::filesystem::absolute(file);
         },
         "Use this config file, and no other")
      ->excludes(isolated)
      ->type_name("FILE");
  app.add_option("--exclude", options.config.exclude, "Skip what these patterns match")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("PATTERN,...");
  app.add_flag("--force-exclude", options.forceExclude,
               "Skip excluded files even if they are named");
  app.add_option("--stdin-filename", command.stdinFilename, "Check standard input as this file")
      ->type_name("FILE");
  app.add_option("-o,--output-file", command.outputFile, "Write the report to this file")
      ->type_name("FILE");
  app.add_flag("--statistics", command.statistics, "Print the number of findings for each rule");
  app.add_option("--diff-base", command.diffBase,
                 "Report only what touches lines changed since this Git revision")
      ->type_name("REF");
  CLI::Option *baseline =
      app.add_option("--baseline", command.baseline, "Hide the findings in this file")
          ->type_name("FILE");
  CLI::Option *prune = app.add_flag("--prune-baseline", command.pruneBaseline,
                                    "Drop the baseline's entries that no longer apply");
  app.add_flag("--no-baseline", command.noBaseline, "Show what the settings' baseline hides")
      ->excludes(baseline)
      ->excludes(prune);
  app.add_option("--write-baseline", command.writeBaseline, "Record today's findings in this file")
      ->excludes(baseline)
      ->excludes(prune)
      ->excludes("--diff-base")
      ->excludes("--diff")
      ->type_name("FILE");
  app.add_flag("--exit-non-zero-on-fix", command.exitNonZeroOnFix,
               "Exit with 1 if a file was fixed");
  describeCache(app, options.cacheFolder);
  app.add_flag("-q,--quiet", command.quiet, "Print the findings, with no summary");
  app.add_flag_callback(
      "-s,--silent", [&command] { command.silent = command.quiet = true; },
      "Print nothing; the exit code tells the result");
  app.add_flag("--exit-zero", command.exitZero, "Exit with 0 even if there are findings");
  options.threads = std::max(1U, std::thread::hardware_concurrency());
  app.add_option("-j,--threads", options.threads, "Files to check at once (default: one per core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

/// The options that replay and fit share.
void describeMeasuring(CLI::App &app, CheckCommand &check, std::string &html) {
  addChoice(app, "--min-severity", check.options.minSeverity, {"note", "warning", "error"},
            "Leave out findings below this (default: warning)");
  app.add_flag("--isolated", check.options.config.isolated, "Ignore config files");
  describeCache(app, check.options.cacheFolder);
  addChoice(app, "--output-format", check.format, {"full", "concise", "json"},
            "How to print the report (default: full)");
  addChoice(app, "--color", check.colour, {"auto", "always", "never"},
            "When to use colour (default: on a terminal)");
  app.add_option("-o,--output-file", check.outputFile, "Write the report to this file")
      ->type_name("FILE");
  app.add_option("--html", html, "Also write it as a page with charts")->type_name("FILE");
  check.options.threads = std::max(1U, std::thread::hardware_concurrency());
}

void describeReplay(CLI::App &app, ReplayCommand &command) {
  app.add_option("command", command.command, "What to run, after --; or a notebook")
      ->required()
      ->type_name("COMMAND");
  app.add_option("--findings", command.findings,
                 "Take them from check's JSON (default: check the working folder)")
      ->type_name("FILE");
  app.add_option("--steps", command.steps,
                 "Steps to measure (default: 20, and up to 500 until memory is steady)")
      ->check(CLI::Range(1, 100'000).description(""))
      ->type_name("N");
  app.add_option("--timeout", command.timeout, "Stop the command after this long (default: 600)")
      ->check(CLI::Range(0.001, 1e7).description(""))
      ->type_name("SECONDS");
  app.add_option("--max-memory", command.maxMemory, "Stop it when it uses this much host memory")
      ->type_name("SIZE");
  app.add_option("--gpu-memory", command.gpuMemory,
                 "Compare the peak and the growth with a card of this size")
      ->type_name("SIZE");
  app.add_flag("--verify-fixes", command.verifyFixes,
               "Run again with the fixes, leaving your files alone");
  app.add_flag("--inject-failures", command.injectFailures,
               "Run again with each native call failing in turn");
  app.add_flag("--allow-writes", command.allowWrites, "Let the command change your files for real");
  app.add_flag("--allow-network", command.allowNetwork, "Let the command use the network");
  app.add_option("--summary", command.summary, "Also write the memory report, as JSON")
      ->type_name("FILE");
  describeMeasuring(app, command.check, command.html);
}

void describeFit(CLI::App &app, FitCommand &command) {
  app.add_option("command", command.command,
                 "What to run, after --. {batch} in it asks for the largest value that fits")
      ->required()
      ->type_name("COMMAND");
  CLI::Option *gpu = app.add_option("--gpu", command.gpu, "The card, such as t4, a100-40gb or h100")
                         ->type_name("NAME");
  app.add_option("--gpu-memory", command.gpuMemory, "Or the memory that PyTorch may use on it")
      ->excludes(gpu)
      ->type_name("SIZE");
  app.add_option("--world-size", command.worldSize,
                 "Run a distributed job as one of this many ranks")
      ->check(CLI::Range(1, 65'536).description(""))
      ->type_name("N");
  app.add_option("--steps", command.steps, "The least number of steps to run (default: 8)")
      ->check(CLI::Range(2, 100'000).description(""))
      ->type_name("N");
  app.add_option("--timeout", command.timeout, "Stop each run after this long (default: 600)")
      ->check(CLI::Range(0.001, 1e7).description(""))
      ->type_name("SECONDS");
  app.add_flag("--allow-network", command.allowNetwork, "Let the command use the network");
  describeMeasuring(app, command.check, command.html);
}

std::vector<CommandWords> describeCommands(CLI::App &app) {
  std::vector<CommandWords> commands;
  for (const CLI::App *command : app.get_subcommands({})) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option *option : command->get_options()) {
      // Its type says what it takes: nothing, {a,b}, or a name in capitals.
      const std::string type = option->get_items_expected_max() == 0 ? "" : option->get_type_name();
      OptionWords words{option->get_lnames().empty() ? "" : option->get_lnames().front(),
                        option->get_description(), !type.empty()};
      if (const std::size_t open = type.find('{'); open != std::string::npos)
        for (const std::string_view choice :
             split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ','))
          words.choices.emplace_back(choice);
      if (type.starts_with("RULE"))
        for (const rules::Rule &rule : rules::all()) words.choices.emplace_back(rule.name);
      commands.back().options.push_back(std::move(words));
    }
  }
  return commands;
}

int run(int argc, char **argv) {
  CLI::App app("Finds the code that makes a training job run out of memory.", "oomlint");
  app.set_version_flag("-V,--version", "oomlint " OOMLINT_VERSION);

  CheckCommand checkCommand;
  CLI::App *check = app.add_subcommand("check", "Check Python, notebooks, C, C++ and CUDA");
  describeCheck(*check, checkCommand);
  ReplayCommand replayCommand;
  CLI::App *replay =
      app.add_subcommand("replay", "Run a command briefly, and measure each finding");
  describeReplay(*replay, replayCommand);
  FitCommand fitCommand;
  CLI::App *fit =
      app.add_subcommand("fit", "Say whether a command fits on a GPU, without using one");
  describeFit(*fit, fitCommand);
  std::string ruleName;
  CLI::App *rule = app.add_subcommand("rule", "Explain a rule, or list all rules");
  rule->add_option("name", ruleName, "The rule")->type_name("RULE");
  CLI::App *serve =
      app.add_subcommand("server", "Run the language server on standard input and output");
  serve->add_flag("--stdio")->description("Accepted, since some editors pass it");
  std::string file;
  CLI::App *dumpIr =
      app.add_subcommand("dump-ir", "Print the intermediate representation of a file");
  dumpIr->add_option("file", file, "The source file")->required()->type_name("FILE");
  std::filesystem::path cacheFolder;
  CLI::App *clean = app.add_subcommand("clean", "Remove the cache");
  describeCache(*clean, cacheFolder);
  std::string shell;
  CLI::App *completions = app.add_subcommand("completions", "Print a shell's completion script");
  completions->add_option("shell", shell, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "fish", "zsh"}))
      ->type_name("");
  app.require_subcommand(0, 1);

  // CLI11 would take a word such as "[1,2]" for a list and split it, so it never sees the command.
  const std::vector<std::string> words(argv, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  const bool hasCommand =
      words.end() - dashes > 1 && (words[1] == replay->get_name() || words[1] == fit->get_name());
  for (CLI::App *runner : {replay, fit}) runner->get_option("command")->required(!hasCommand);
  try {
    app.parse(hasCommand ? static_cast<int>(dashes - words.begin()) : argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? kClean : kFailure;
  }
  if (hasCommand)
    std::copy(dashes + 1, words.end(),
              std::back_inserter(fit->parsed() ? fitCommand.command : replayCommand.command));
  if (check->parsed()) return runCheck(checkCommand);
  if (replay->parsed()) return runReplay(replayCommand);
  if (fit->parsed()) return runFit(fitCommand);
  if (completions->parsed()) {
    writeOutput(completionScript(shell, describeCommands(app)));
    return kClean;
  }
  if (serve->parsed()) return server::serve(stdin, stdout) ? 0 : 1;
  if (clean->parsed()) {
    DiskCache::clean(cacheFolder);
    return kClean;
  }
  if (rule->parsed()) return runRule(ruleName);
  if (dumpIr->parsed()) return runDumpIr(file);
  fmt::print(stderr, "{}", app.help());
  return kFailure;
}

} // namespace
} // namespace oomlint::cli

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): only if printing fails
  oomlint::system::prepareStandardStreams();
#ifdef OOMLINT_MIMALLOC
  // By itself, mimalloc aborts when memory runs out.
  const auto onError = [](int error, void *) {
    if (error == ENOMEM) throw std::bad_alloc();
  };
  mi_register_error(onError, nullptr);
#endif
  try {
    return oomlint::cli::run(argc, argv);
  } catch (const oomlint::InputError &error) {
    fmt::print(stderr, "error: {}\n", oomlint::report::printable(error.what()));
  } catch (const std::exception &error) {
    fmt::print(stderr, "internal error: {}\n", error.what());
  }
  return oomlint::cli::kFailure;
}
