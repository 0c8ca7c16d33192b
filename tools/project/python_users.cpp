#include "project/python_users.h"

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

namespace oomlint {
namespace {

/// What is known of one file so far.
struct Reach {
  /// The names in it, its own and imported ones, that lead to the used files.
  std::unordered_set<std::uint32_t> leads;
  bool isUser = false;
  bool isOpaque = false; ///< Any name may lead there, since a file on the way cannot be read.
  bool waits = false;
};

/// Takes over the leads of the files that it imports.
void importLeads(const SurveyedFile &file, const std::vector<Reach> &all, Reach &own) {
  for (const Binding &binding : file.bindings) {
    const Reach &source = all[binding.file];
    if (&source == &own) continue;
    own.isOpaque |= source.isOpaque;
    if (binding.name == Binding::kEveryName)
      own.leads.insert(source.leads.begin(), source.leads.end());
    else if (source.leads.contains(binding.name))
      own.leads.insert(binding.name);
  }
}

/// Adds the definitions that mention a lead, or that may reach one by a computed name.
void defineLeads(const Survey &survey, Reach &own) {
  own.isOpaque |= !survey.isWellFormed && !own.leads.empty();
  own.isUser |= own.isOpaque;
  const auto isLead = [&](std::uint32_t mention) { return own.leads.contains(mention); };
  for (std::size_t known = 0; known < own.leads.size() && !own.isOpaque;) {
    known = own.leads.size();
    for (const Survey::Piece &piece : survey.pieces) {
      if (!piece.looksUp && std::ranges::none_of(survey.mentionsOf(piece), isLead)) continue;
      own.isUser = true;
      // Whoever has the class can reach any of its methods.
      const Survey::Piece *outermost = &piece;
      while (outermost->owner != 0) outermost = &survey.pieces[outermost->owner];
      own.leads.insert(outermost->name);
    }
  }
}

} // namespace

std::vector<std::size_t> findUsers(const std::vector<SurveyedFile> &files,
                                   const std::vector<UsedFile> &used) {
  std::vector<Reach> all(files.size());
  std::deque<std::size_t> work;
  const auto tellImporters = [&](std::size_t file) {
    for (const std::size_t importer : files[file].importers)
      if (!std::exchange(all[importer].waits, true)) work.push_back(importer);
  };
  // Where all files are used, as in a run on a whole tree, nothing is left to find.
  const bool areAll = used.size() == files.size();
  for (const auto &[file, module] : used) {
    all[file].isUser = true;
    all[file].isOpaque = !files[file].survey->isWellFormed;
    if (areAll) continue;
    tellImporters(file);
    all[file].leads.insert(Survey::nameOf(module));
    for (const Survey::Piece &piece : files[file].survey->pieces)
      if (piece.owner == 0) all[file].leads.insert(piece.name);
  }
  for (; !work.empty(); work.pop_front()) {
    const std::size_t file = work.front();
    Reach &own = all[file];
    own.waits = false;
    const std::pair before(own.leads.size(), own.isOpaque);
    importLeads(files[file], all, own);
    if (before == std::pair(own.leads.size(), own.isOpaque)) continue;
    defineLeads(*files[file].survey, own);
    tellImporters(file);
  }

  std::vector<std::size_t> users;
  for (std::size_t file = 0; file < all.size(); ++file)
    if (all[file].isUser) users.push_back(file);
  return users;
}

} // namespace oomlint
