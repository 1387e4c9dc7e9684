// Sends the sanitizers' calls to driver/sanitizer.cpp, under names that a process running the real
// sanitizers does not have.
#pragma once

asm(R"(
    .irp size, 1, 2, 4, 8, 16, N
    .weakref __asan_load\size\()_noabort, standin_load\size
    .weakref __asan_store\size\()_noabort, standin_store\size
    .endr
    .weakref __asan_handle_no_return, standin_no_return
    .weakref __ubsan_handle_type_mismatch_v1_abort, standin_misaligned
    .weakref __ubsan_handle_out_of_bounds_abort, standin_out_of_bounds
)");
