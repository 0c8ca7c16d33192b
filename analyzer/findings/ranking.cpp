#include "findings/ranking.h"

#include <algorithm>

namespace oomlint {

Severity rank(Stakes stakes, const Reasons &reasons) {
  Ceiling ceiling = Ceiling::Error;
  for (const Reason reason : reasons.all)
    if (const Ceiling own = infoOn(reason).ceiling; own != Ceiling::Nothing)
      ceiling = std::min(ceiling, own);
  if (ceiling == Ceiling::Note) return Severity::Note;
  const bool isUnbounded =
      stakes.often == Stakes::Often::EachStep && stakes.kept > Stakes::Kept::GraphNodes;
  return ceiling == Ceiling::Error && (isUnbounded || stakes.hitsHardLimit) ? Severity::Error
                                                                            : Severity::Warning;
}

} // namespace oomlint
