// What the new elements of a padded array hold, shown for `abc` and a width of 2.
#pragma once

typedef enum {
    PAD_CONSTANT,  // 00abc00
    PAD_REFLECT,   // cbabcba
    PAD_REPLICATE, // aaabccc
    PAD_CIRCULAR,  // bcabcab
} PadMode;
