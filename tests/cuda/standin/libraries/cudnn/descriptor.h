// A cuDNN descriptor: attributes by name. One that is set in another is copied, as in cuDNN.
#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <memory>
#include <vector>

struct Descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized = false;
    void *real = nullptr; // its counterpart in NVIDIA's library, if that is consulted
    int engine = -1;
    std::map<int, std::vector<char>> values;
    std::map<int, std::vector<std::shared_ptr<const Descriptor>>> parts;

    bool has(int name) const { return values.count(name) || parts.count(name); }
    const Descriptor &part(int name) const { return *parts.at(name).at(0); }

    template <class T> std::vector<T> list(int name) const {
        const std::vector<char> &bytes = values.at(name);
        std::vector<T> items(bytes.size() / sizeof(T));
        memcpy(items.data(), bytes.data(), bytes.size());
        return items;
    }

    template <class T> T one(int name) const { return list<T>(name).at(0); }
    bool flag(int name) const { return has(name) && one<char>(name); }
};
