// What the stand-in passes off as a CUBIN is this, and then the path of a shared object.
#pragma once

constexpr char IMAGE_PREFIX[] = "\177ELF of the stand-in: ";
