#include "replay/python_evidence.h"

#include <fmt/core.h>

#include <fstream>

namespace oomlint::replay {
namespace {

namespace fs = std::filesystem;

std::optional<double> numberAt(const Json &entry, const char *key) {
  const Json value = entry.value(key, Json());
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Measurement measurementOf(const Json &entry) {
  const std::string verdict = entry.value("verdict", "confirmed");
  return {.verdict =
              static_cast<Verdict>(std::ranges::find(kVerdicts, verdict) - kVerdicts.begin()),
          .reason = entry.value("reason", ""),
          .iterations = entry.value("iterations", entry.at("series").size()),
          .series = entry.at("series"),
          .unit = entry.value("unit", "bytes"),
          .grows = entry.value("grows", false),
          .settled = entry.value("settled", false),
          .bytesPerIteration = numberAt(entry, "bytes_per_iteration"),
          .deviceBytesPerIteration = numberAt(entry, "device_bytes_per_iteration"),
          .bytesHeld = numberAt(entry, "bytes_held")};
}

void merge(PythonEvidence &all, const Json &process) {
  all.attached = true;
  for (const auto &[key, entry] : process.at("findings").items()) {
    if (entry.is_null()) continue;
    const Measurement measured = measurementOf(entry);
    Measurement &known = all.measured.try_emplace(std::stoul(key), measured).first->second;
    if (tellsMore(measured, known)) known = measured;
  }
  for (const Json &line : process.at("growth")) {
    Measurement measured = measurementOf(line);
    measured.reason = fmt::format("it rose in each of {} iterations", measured.series.size() - 1);
    all.unexplained.push_back(Subject::unexplained(line.at("path"), line.at("row"), measured));
  }
  for (const Json &path : process.at("loaded")) all.loaded.insert(path.get<std::string>());
  if (const Json &holders = process.at("holders");
      !holders.is_null() && (!all.holders || all.holders->empty())) {
    all.holders.emplace();
    for (const Json &holder : holders)
      all.holders->push_back(
          {holder.at("name"), holder.at("path"), holder.at("scope"), holder.at("bytes")});
  }
  const std::string error = process.at("error");
  const bool failed = !error.empty() && !process.at("loaded").empty();
  if (all.error.empty() || (failed && !all.failed)) all.error = error;
  all.failed |= failed;
  all.lackedNetwork |= process.at("lacked_network").get<bool>();
  all.iterations = std::max(all.iterations, process.at("iterations").get<std::uint64_t>());
  all.grew |= process.at("grew").get<bool>();
  all.cpuForCuda |= process.at("cpu_for_cuda").get<bool>();
  all.peak = std::max(all.peak, process.at("peak").get<double>());
  all.capacity = std::max(all.capacity, process.at("capacity").get<double>());
}

} // namespace

bool tellsMore(const Measurement &a, const Measurement &b) {
  return std::tie(a.verdict, a.iterations) > std::tie(b.verdict, b.iterations);
}

PythonEvidence PythonEvidence::read(const fs::path &folder) {
  PythonEvidence all;
  for (const fs::path &file : std::set<fs::path>(fs::directory_iterator(folder), {}))
    if (file.extension() == ".json" && file.stem() != "plan")
      merge(all, Json::parse(std::ifstream(file)));
  return all;
}

} // namespace oomlint::replay
