// TRANSITIONAL
#pragma once

#include "compiler/frontend/diagnostics.h"
