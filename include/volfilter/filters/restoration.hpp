#pragma once

#include "volfilter/operand.hpp"
