// Modules and launches. An image, as libraries/nvrtc.cpp makes it, names a shared object.
#include <dlfcn.h>
#include <link.h>

#include "driver/driver.h"
#include "image.h"

struct CUmod_st {
    void *library;
    standin::Launch common; // what all its launches have alike
};

struct CUfunc_st {
    CUmodule module;
    const standin::Kernel *kernel;
    std::string name;
};

namespace standin {

constexpr size_t MOST_SHARED_BYTES = 49152, MOST_ARGUMENT_BYTES = 4096;

static auto &modules = lasting<std::set<CUmodule>>();
static auto &kernels = lasting<std::set<CUfunction>>();

// The zero-filled end of the last segment is the shared memory.
static void measure_image(void *library, Launch &common) {
    link_map *map;
    dlinfo(library, RTLD_DI_LINKMAP, &map);
    auto *header = (const ElfW(Ehdr) *)map->l_addr;
    auto *segments = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff);
    common.image_start = map->l_addr;
    for (int i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        common.shared_start = map->l_addr + segments[i].p_vaddr + segments[i].p_filesz;
        common.image_end = map->l_addr + segments[i].p_vaddr + segments[i].p_memsz;
    }
}

} // namespace standin

using namespace standin;

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    const char *text = (const char *)image;
    REQUIRE(!strncmp(text, IMAGE_PREFIX, strlen(IMAGE_PREFIX)), CUDA_ERROR_INVALID_IMAGE);
    void *library = dlopen(text + strlen(IMAGE_PREFIX), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return complain("%s", dlerror()), CUDA_ERROR_INVALID_IMAGE;
    Launch common = {};
    common.device = current_device();
    measure_image(library, common);
    modules.insert(*module = new CUmod_st{library, common});
    return CUDA_SUCCESS;
}

// Its code stays, for the launches that are still queued.
CUresult cuModuleUnload(CUmodule module) {
    ENTER_CONTEXT();
    REQUIRE(modules.erase(module), CUDA_ERROR_INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER_CONTEXT();
    REQUIRE(modules.count(module), CUDA_ERROR_INVALID_HANDLE);
    auto *kernel = (const Kernel *)dlsym(module->library, (std::string("kernel_") + name).c_str());
    if (!kernel)
        return CUDA_ERROR_NOT_FOUND;
    REQUIRE(kernel->argument_bytes <= MOST_ARGUMENT_BYTES, CUDA_ERROR_INVALID_IMAGE);
    kernels.insert(*function = new CUfunc_st{module, kernel, name});
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z,
                        unsigned dynamic_shared_bytes, CUstream stream, void **parameters,
                        void **extra) {
    ENTER_CONTEXT();
    REQUIRE(kernels.count(function) && modules.count(function->module), CUDA_ERROR_INVALID_HANDLE);
    Launch next = function->module->common;
    REQUIRE(next.device == current_device(), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(grid_x && grid_y && grid_z, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(block_x <= 1024 && block_y <= 1024 && block_z <= 64, CUDA_ERROR_INVALID_VALUE);
    unsigned threads = block_x * block_y * block_z;
    REQUIRE(threads > 0 && threads <= function->kernel->most_threads, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(dynamic_shared_bytes <= MOST_SHARED_BYTES, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(parameters && !extra, CUDA_ERROR_INVALID_VALUE);
    next.kernel = function->kernel, next.name = function->name.c_str();
    next.grid = {grid_x, grid_y, grid_z}, next.block = {block_x, block_y, block_z};
    auto *arguments = (const unsigned char *)parameters[0];
    next.arguments.assign(arguments, arguments + next.kernel->argument_bytes);
    return enqueue(stream, [next = std::move(next)] { run_grid(next); });
}
