#pragma once

#include "replay/subject.h"

namespace oomlint::replay {

/// A stored finding in today's format. The first format had no kind, subject, holder or roles, so
/// they are read off its wording. Throws nlohmann's exceptions if it is no finding.
Json migrated(Json finding);

} // namespace oomlint::replay
