// Forwards to the analysis.
#pragma once

#include "compiler/analysis/teams.h"
