#pragma once

#include "project/files/recently_used.h"
#include "project/native/native_index.h"
#include "project/native/native_setup.h"

#include <atomic>
#include <functional>
#include <mutex>

namespace oomlint {

/// Lowers one project's C, C++ and CUDA files by running oomlint-clang. Safe to use from several
/// threads.
class NativeFiles : public engine::Program {
public:
  using Units = std::vector<std::shared_ptr<const ir::Unit>>;

  /// Throws InputError for a compile database that cannot be read.
  NativeFiles(const std::filesystem::path &root, const Config &config,
              const std::vector<std::string> &projectFiles, const Sources &sources,
              const model::Hints &hints, std::function<bool()> cancelled = {});

  /// Empty if it is not installed.
  static const std::filesystem::path &frontend();
  static std::string whyNoFrontend();

  /// A source file always is; a header only if it speaks of acquiring something, or of a network.
  bool isRelevant(const std::string &path) const;
  /// One unit for each configuration. Throws InputError with the cause.
  Units lower(const std::string &path);
  /// Frees what was lowered. It is lowered again if it is asked for.
  void dropUnits();
  const NativeIndex &index();
  /// The paths that lowering has read, or has looked for in vain.
  std::vector<std::string> inputs();
  /// One of them that has been written, made or removed since.
  std::optional<std::string> changedInput();
  bool anyTimedOut() const { return timedOut_; }

  Definition findDefinition(const std::string &user, const engine::LinkName &name) override {
    return index().findDefinition(user, name);
  }
  std::vector<std::string> findUsers(const std::string &definer,
                                     const engine::LinkName &name) override {
    return index().findUsers(definer, name);
  }
  std::vector<std::string> findReleasers(const std::string &user, std::string_view name) override {
    return index().findReleasers(user, name);
  }
  std::shared_ptr<const ir::Unit> load(const std::string &path) override;

private:
  struct Lowered {
    std::mutex lowering;
    bool done = false;
    Units units;
    std::string error;
  };

  std::shared_ptr<const SourceFile> readHeader(const std::string &path);
  /// Returns the rest of the frontend's output, which opens with its inputs.
  std::string_view noteInputs(std::string_view output, const BuildFlags &flags);
  /// With a `host`, the file is read at the place where that includes it.
  std::shared_ptr<const ir::Unit> runFrontend(const std::string &path, const std::string &host,
                                              const BuildFlags &flags);
  Units lowerWithin(const std::string &path, const std::string &host);
  Units lowerInBestPlace(const std::string &path);

  const std::vector<std::string> &projectFiles_;
  const Sources &sources_;
  const model::Hints &hints_;
  std::function<bool()> cancelled_;
  NativeSetup setup_;
  std::atomic<bool> timedOut_ = false;
  std::once_flag indexed_;
  std::optional<NativeIndex> index_;

  std::mutex mutex_; ///< Guards all below.
  static constexpr std::size_t kFilesKept = 100;
  RecentlyUsed<Lowered> lowered_{kFilesKept};
  std::map<std::string, std::weak_ptr<const SourceFile>> headers_;
  std::map<std::string, std::uint64_t> inputs_; ///< With the hash of each one's stamp.
};

} // namespace oomlint
