#pragma once

#include "model/library.h"
#include "proof/behaviours.h"

#include <span>

namespace oomlint::rules {

/// Adds the models of one TOML text to `library`. Throws InputError, naming `source`.
void loadModels(std::string_view toml, std::string_view source, model::Library &library);

/// The models in rules/models, which are built into the binary.
const model::Library &builtinLibrary();

/// The tables in rules/behaviours, which are built in too.
const proof::Behaviours &builtinBehaviours();

/// A TOML file with the user's own `[[model]]` entries and `[shippers]`.
struct ModelFile {
  std::string path;
  std::string text;
  std::string table; ///< The dotted name of the table that holds them; empty for the top level.
};
/// The built-in models and the user's. Throws InputError, naming the file and the line.
model::Library libraryWith(std::span<const ModelFile> files);

} // namespace oomlint::rules
