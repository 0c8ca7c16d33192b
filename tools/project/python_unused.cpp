#include "project/python_unused.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace oomlint {
namespace {

using Kind = Survey::Kind;

class Uses {
public:
  explicit Uses(const std::vector<SurveyedFile> &files) : files_(files), isOpened_(files.size()) {
    for (std::uint32_t file = 0; file < files.size(); ++file) {
      const std::vector<Survey::Piece> &pieces = files[file].survey->pieces;
      unused_.emplace_back(pieces.size(), true);
      for (std::uint32_t piece = 1; piece < pieces.size(); ++piece)
        if (pieces[piece].owner == 0) names_[pieces[piece].name].bearers.push_back({file, piece});
    }
  }

  std::vector<std::vector<bool>> run() && {
    for (std::uint32_t file = 0; file < files_.size(); ++file) {
      const bool isGathered = std::ranges::any_of(
          files_[file].importers, [&](std::size_t other) { return files_[other].isPackage; });
      for (std::uint32_t piece = 0; piece < unused_[file].size(); ++piece)
        if (isGathered || files_[file].survey->pieces[piece].isExposed) use({file, piece});
    }
    while (!work_.empty()) {
      const Place next = work_.back();
      work_.pop_back();
      const Survey &survey = *files_[next.file].survey;
      if (survey.pieces[next.piece].reflects) return {};
      if (survey.pieces[next.piece].reflectsNearby || !survey.isWellFormed) open(next.file);
      follow(next, survey);
    }
    return isMostlyUsed() ? std::move(unused_) : decltype(unused_){};
  }

private:
  struct Place {
    std::uint32_t file;
    std::uint32_t piece;
  };
  struct Name {
    std::vector<Place> bearers; ///< The outermost pieces, by file.
    bool usedAbroad = false;
  };

  void use(Place place) {
    if (!unused_[place.file][place.piece]) return;
    unused_[place.file][place.piece] = false;
    work_.push_back(place);
  }

  void useAllOf(std::size_t file) {
    for (std::uint32_t piece = 0; piece < unused_[file].size(); ++piece)
      use({static_cast<std::uint32_t>(file), piece});
  }

  /// Uses all that the file has a name for.
  void open(std::size_t first) {
    for (std::vector files{first}; !files.empty();) {
      const std::size_t file = files.back();
      files.pop_back();
      if (isOpened_[file]) continue;
      isOpened_[file] = true;
      useAllOf(file);
      for (const std::size_t other : files_[file].imports) {
        useAllOf(other);
        if (files_[other].survey->hasWildcard) files.push_back(other);
      }
    }
  }

  void follow(Place from, const Survey &survey) {
    const Survey::Piece &piece = survey.pieces[from.piece];
    // A framework may call any method of a class in use.
    for (std::uint32_t member = from.piece + 1;
         piece.kind == Kind::Class && member < survey.pieces.size() &&
         survey.pieces[member].owner >= from.piece;
         ++member)
      use({from.file, member});
    for (const std::uint32_t mention : survey.mentionsOf(piece)) {
      const auto known = names_.find(mention - mention % Survey::kForms);
      if (known == names_.end()) continue;
      Name &name = known->second;
      for (const Place own : std::ranges::equal_range(name.bearers, from.file, {}, &Place::file))
        use(own);
      if (std::exchange(name.usedAbroad, true)) continue;
      for (const Place bearer : name.bearers)
        if (!files_[bearer.file].importers.empty()) use(bearer);
    }
  }

  /// Where most code seems unused, it is used in some way that is out of sight.
  bool isMostlyUsed() const {
    std::ptrdiff_t lead = 0;
    for (std::size_t file = 0; file < files_.size(); ++file)
      for (std::size_t piece = 0; piece < unused_[file].size(); ++piece)
        if (files_[file].survey->pieces[piece].kind == Kind::Function)
          lead += unused_[file][piece] ? -1 : 1;
    return lead > 0;
  }

  const std::vector<SurveyedFile> &files_;
  std::vector<bool> isOpened_;
  std::vector<std::vector<bool>> unused_;
  std::unordered_map<std::uint32_t, Name> names_;
  std::vector<Place> work_;
};

} // namespace

std::vector<std::vector<bool>> findUnused(const std::vector<SurveyedFile> &files) {
  return Uses(files).run();
}

} // namespace oomlint
