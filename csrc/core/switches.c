#include "core/switches.h"

#define SWITCH_DEFAULT(name, initial) .name = (initial),
Switches switches = {SWITCHES(SWITCH_DEFAULT)};
