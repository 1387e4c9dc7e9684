// NCCL between processes, whose messages are files in a folder that the unique id names.
// library: libnccl.so.2
#include <nccl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "standin.h"

// It is never freed, so that a call on one that was closed can be refused.
struct ncclComm {
    std::string folder;
    int rank, size, device;
    std::vector<long> sent, received;
    std::atomic<bool> closed{false};
};

namespace {

using Bytes = std::vector<char>;

// In a group all the sending comes before any receiving, as if they ran at once.
struct Operation {
    cudaStream_t stream;
    std::function<void()> send, receive;
};
thread_local std::vector<Operation> grouped;
thread_local int depth;

size_t size_of(ncclDataType_t type) {
    const size_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
    return sizes[type];
}

std::string path(ncclComm *comm, int from, int to, long number) {
    return comm->folder + "/" + std::to_string(from) + "-" + std::to_string(to) + "-" +
           std::to_string(number);
}

void put(ncclComm *comm, int peer, const void *data, size_t bytes) {
    std::string name = path(comm, comm->rank, peer, comm->sent[peer]++), draft = name + ".new";
    Bytes copy((const char *)data, (const char *)data + bytes); // the kernel cannot read the device
    if (FILE *file = comm->closed ? nullptr : fopen(draft.c_str(), "wb")) {
        fwrite(copy.data(), 1, bytes, file);
        fclose(file);
        rename(draft.c_str(), name.c_str());
    }
}

Bytes take(ncclComm *comm, int peer, size_t bytes) {
    std::string name = path(comm, peer, comm->rank, comm->received[peer]++);
    Bytes data(bytes, '\xFF');
    for (int waited = 0; !comm->closed; waited++, usleep(1000)) {
        if (FILE *file = fopen(name.c_str(), "rb")) {
            if (fread(data.data(), 1, bytes, file) != bytes || fgetc(file) != EOF)
                standin::complain("NCCL's rank %d did not send %zu bytes", peer, bytes);
            fclose(file);
            unlink(name.c_str());
            break;
        }
        if (waited > 60000) {
            standin::fault(CUDA_ERROR_LAUNCH_TIMEOUT, "NCCL's rank %d never sent", peer);
            break;
        }
    }
    return data;
}

void take_into(ncclComm *comm, int peer, void *to, size_t bytes) {
    memcpy(to, take(comm, peer, bytes).data(), bytes);
}

template <class Stored, class Wide = Stored>
void combine_as(Bytes &total, const Bytes &more, ncclRedOp_t op) {
    for (size_t i = 0; i < total.size() / sizeof(Stored); i++) {
        Wide a = ((Stored *)total.data())[i], b = ((const Stored *)more.data())[i];
        ((Stored *)total.data())[i] = op == ncclSum    ? (Wide)(a + b)
                                      : op == ncclProd ? (Wide)(a * b)
                                      : op == ncclMax  ? std::max(a, b)
                                                       : std::min(a, b);
    }
}

void reduce_into(ncclComm *comm, void *to, size_t bytes, ncclDataType_t type, ncclRedOp_t op) {
    void (*const combine[])(Bytes &, const Bytes &, ncclRedOp_t) = {
        combine_as<int8_t>,        combine_as<uint8_t>,
        combine_as<int32_t>,       combine_as<uint32_t>,
        combine_as<int64_t>,       combine_as<uint64_t>,
        combine_as<__half, float>, combine_as<float>,
        combine_as<double>,        combine_as<__nv_bfloat16, float>};
    Bytes total = take(comm, 0, bytes);
    for (int peer = 1; peer < comm->size; peer++)
        combine[type](total, take(comm, peer, bytes), op);
    memcpy(to, total.data(), bytes);
}

// `stride` is how far apart the ranks' shares lie.
void put_to_all(ncclComm *comm, const void *data, size_t bytes, size_t stride = 0) {
    for (int peer = 0; peer < comm->size; peer++)
        put(comm, peer, (const char *)data + peer * stride, bytes);
}

ncclResult_t add(Operation operation) {
    ncclGroupStart();
    grouped.push_back(std::move(operation));
    return ncclGroupEnd();
}

} // namespace

#define REQUIRE_CALL(peer, source_bytes, target_bytes)                                             \
    REQUIRE(comm && !comm->closed && type <= ncclBfloat16, ncclInvalidArgument);                   \
    REQUIRE(comm->device == standin::current_device(), ncclInvalidUsage);                          \
    REQUIRE((peer) >= 0 && (peer) < comm->size, ncclInvalidArgument);                              \
    const size_t bytes = count * size_of(type);                                                    \
    REQUIRE(standin::is_device_range(from, source_bytes), ncclInvalidArgument);                    \
    REQUIRE(standin::is_device_range(to, target_bytes), ncclInvalidArgument)

ncclResult_t ncclGetVersion(int *version) { return *version = NCCL_VERSION_CODE, ncclSuccess; }
const char *ncclGetErrorString(ncclResult_t) { return "the stand-in refused"; }
const char *ncclGetLastError(ncclComm_t) { return "See stderr."; }

// The folder lies in the cache, which goes when the stand-in's run ends.
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    snprintf(id->internal, sizeof id->internal, "%s/nccl-XXXXXX", getenv("MYTORCH_CACHE"));
    return mkdtemp(id->internal) ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int size, ncclUniqueId id, int rank) {
    REQUIRE(rank >= 0 && rank < size && standin::current_device() >= 0, ncclInvalidArgument);
    std::vector<long> zeros(size);
    *made = new ncclComm{id.internal, rank, size, standin::current_device(), zeros, zeros};
    put_to_all(*made, &(*made)->device, sizeof(int));
    for (int peer = 0; peer < size; peer++) {
        int device;
        take_into(*made, peer, &device, sizeof device);
        REQUIRE(peer == rank || device != (*made)->device, ncclInvalidUsage);
    }
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    REQUIRE(comm && !comm->closed, ncclInvalidArgument);
    return *state = ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    REQUIRE(comm && !comm->closed.exchange(true), ncclInvalidArgument);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return ncclCommAbort(comm); }

ncclResult_t ncclGroupStart() { return depth++, ncclSuccess; }

ncclResult_t ncclGroupEnd() {
    REQUIRE(depth > 0, ncclInvalidUsage);
    if (--depth)
        return ncclSuccess;
    std::vector<Operation> operations;
    operations.swap(grouped);
    for (auto half : {&Operation::send, &Operation::receive})
        for (const Operation &operation : operations)
            if (operation.*half && standin::enqueue(operation.stream, operation.*half))
                return ncclUnhandledCudaError;
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    REQUIRE_CALL(0, bytes, bytes);
    return add({stream, [=] { put_to_all(comm, from, bytes); },
                [=] { reduce_into(comm, to, bytes, type, op); }});
}

ncclResult_t ncclReduceScatter(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    REQUIRE_CALL(0, bytes * comm->size, bytes);
    return add({stream, [=] { put_to_all(comm, from, bytes, bytes); },
                [=] { reduce_into(comm, to, bytes, type, op); }});
}

ncclResult_t ncclReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
    REQUIRE_CALL(root, bytes, root == comm->rank ? bytes : 0);
    return add({stream, [=] { put(comm, root, from, bytes); },
                [=] { root == comm->rank ? reduce_into(comm, to, bytes, type, op) : void(); }});
}

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
    REQUIRE_CALL(root, root == comm->rank ? bytes : 0, bytes);
    return add({stream, [=] { root == comm->rank ? put_to_all(comm, from, bytes) : void(); },
                [=] { take_into(comm, root, to, bytes); }});
}

ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
    REQUIRE_CALL(0, bytes, bytes * comm->size);
    return add({stream, [=] { put_to_all(comm, from, bytes); },
                [=] {
                    for (int peer = 0; peer < comm->size; peer++)
                        take_into(comm, peer, (char *)to + peer * bytes, bytes);
                }});
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    const void *to = nullptr;
    REQUIRE_CALL(peer, bytes, 0);
    return add({stream, [=] { put(comm, peer, from, bytes); }, nullptr});
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
    const void *from = nullptr;
    REQUIRE_CALL(peer, 0, bytes);
    return add({stream, nullptr, [=] { take_into(comm, peer, to, bytes); }});
}
