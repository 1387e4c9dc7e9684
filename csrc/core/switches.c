#include "core/switches.h"

Switches switches;
