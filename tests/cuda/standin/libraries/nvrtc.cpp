// library: libnvrtc.so.13
//
// Compiles a program with g++ into a shared object. The store keeps it under a hash of everything
// that went into it.
#include <fcntl.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "image.h"
#include "standin.h"

using std::string;
using Files = std::map<string, string>;

struct _nvrtcProgram {
    string name, source;
    Files headers;
    string log, image;
};

namespace {

// -O1 compiles no slower than -O0, as it leaves fewer accesses to check.
const char FLAGS[] =
    "-x c++ -std=c++17 -O1 -pipe -shared -fPIC -nostdinc -nostdlib -w -fvisibility=hidden "
    "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-gnu-unique -fno-stack-protector "
    "-fno-asynchronous-unwind-tables -fno-strict-aliasing -fwrapv -fno-math-errno "
    "-ffp-contract=off -ftrack-macro-expansion=0 -fmax-errors=5 -fno-use-linker-plugin "
    "-fsanitize=kernel-address,alignment,bounds -fno-sanitize-recover=alignment,bounds "
    "--param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 "
    "--param=asan-globals=0 -Wl,--no-as-needed,--build-id=none";

string variable(const char *name, const char *otherwise = "") {
    return getenv(name) ? getenv(name) : otherwise;
}

bool exists(const string &path) { return access(path.c_str(), F_OK) == 0; }
bool starts_with(const string &text, const char *prefix) { return text.rfind(prefix, 0) == 0; }

string read_file(const string &path) {
    string text;
    char buffer[4096];
    int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    for (ssize_t count; (count = read(file, buffer, sizeof buffer)) > 0;)
        text.append(buffer, count);
    close(file);
    return text;
}

string temporary_name(const string &path) { return path + "." + std::to_string(gettid()); }

// Other processes share the store, and see a file whole or not at all.
void write_file(const string &path, const string &text) {
    if (exists(path))
        return;
    for (size_t end = 0; (end = path.find('/', end + 1)) != string::npos;)
        mkdir(path.substr(0, end).c_str(), 0777);
    FILE *file = fopen(temporary_name(path).c_str(), "we");
    if (!file)
        return perror(path.c_str());
    bool is_whole = fwrite(text.data(), 1, text.size(), file) == text.size();
    if (fclose(file) == 0 && is_whole)
        rename(temporary_name(path).c_str(), path.c_str());
}

string hash(const string &text) {
    char digits[17];
    snprintf(digits, sizeof digits, "%016zx", std::hash<string>()(text));
    return digits;
}

// The headers that `text` may reach, so that a change to any other recompiles nothing.
void gather(const string &text, const Files &headers, Files &found) {
    for (size_t at = 0; (at = text.find_first_of("\"<", at)) != string::npos;) {
        size_t end = text.find_first_of("\"<>\n", ++at);
        auto header = headers.find(text.substr(at, end - at));
        if (header != headers.end() && found.insert(*header).second)
            gather(header->second, headers, found);
    }
}

string store_headers(const string &store, const Files &headers) {
    string all;
    for (auto &[name, text] : headers)
        all += name + '\0' + text + '\0';
    string folder = store + "/headers/" + hash(all);
    for (auto &[name, text] : headers)
        write_file(folder + "/" + name, text);
    return folder;
}

string emulation_hash() {
    string all = FLAGS;
    for (const char *name : {"builtins.h", "functions.h", "interface.h", "sanitizer.h"})
        all += read_file(variable("MYTORCH_STANDIN") + "/device/" + name);
    return hash(all);
}

bool run(const std::vector<string> &command, const string &log) {
    std::vector<char *> words;
    for (const string &word : command)
        words.push_back((char *)word.c_str());
    words.push_back(nullptr);
    string path = "PATH=" + variable("PATH"); // and nothing else, such as a sanitizer to preload
    char *environment[] = {path.data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 2, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
    pid_t child;
    int status = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environment);
    posix_spawn_file_actions_destroy(&actions);
    for (bool is_running = !status; is_running;)
        is_running = waitpid(child, &status, 0) < 0 && errno == EINTR;
    return status == 0;
}

bool compile(nvrtcProgram program, const string &source, std::vector<string> options,
             const string &object) {
    std::vector<string> command = {"g++"};
    for (const char *word = FLAGS; *word; word += strspn(word, " "))
        word += command.emplace_back(word, strcspn(word, " ")).size();
    if (exists("/usr/bin/ld.gold")) // it starts sooner
        command.push_back("-fuse-ld=gold");
    command.insert(command.end(), options.begin(), options.end());
    string output = temporary_name(object), log = output + ".log";
    command.insert(command.end(),
                   {"-include", variable("MYTORCH_STANDIN") + "/device/builtins.h", source, "-x",
                    "none", variable("MYTORCH_CUDA_LIBRARIES") + "/libcuda.so.1", "-o", output});
    bool has_compiled = run(command, log) && rename(output.c_str(), object.c_str()) == 0;
    program->log = read_file(log);
    unlink(log.c_str());
    return has_compiled;
}

void record(const string &request) {
    if (FILE *list = fopen(variable("MYTORCH_STANDIN_RECORD").c_str(), "ae")) {
        fprintf(list, "%s\n", request.c_str());
        fclose(list);
    }
}

} // namespace

// No release has this number, so mytorch's cache cannot confuse the two.
nvrtcResult nvrtcVersion(int *major, int *minor) {
    return *major = CUDA_VERSION / 1000, *minor = 99, NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_SUCCESS                ? "NVRTC_SUCCESS"
           : result == NVRTC_ERROR_COMPILATION    ? "NVRTC_ERROR_COMPILATION"
           : result == NVRTC_ERROR_INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION"
                                                  : "NVRTC_ERROR_INVALID_INPUT";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *texts, const char *const *names) {
    REQUIRE(source && count >= 0 && (!count || (texts && names)), NVRTC_ERROR_INVALID_INPUT);
    *program = new _nvrtcProgram{name ? name : "default_program", source, {}, {}, {}};
    for (int i = 0; i < count; i++)
        (*program)->headers[names[i]] = texts[i];
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *given) {
    string store = variable("MYTORCH_STANDIN_STORE"), request = program->name;
    REQUIRE(!store.empty(), NVRTC_ERROR_INVALID_INPUT);
    std::vector<string> options;
    bool makes_cubin = false;
    for (string option : std::vector<string>(given, given + count)) {
        request += " " + option;
        makes_cubin |= starts_with(option, "--gpu-architecture=sm_");
        if (starts_with(option, "-D"))
            options.push_back(option);
    }
    REQUIRE(makes_cubin, NVRTC_ERROR_INVALID_OPTION);
    Files reached;
    gather(program->source, program->headers, reached);
    string headers = store_headers(store, reached);
    string stem = store + "/" + hash(request + headers + program->source);
    string source = store + "/" + program->name + "-" + hash(program->source) + ".cu";
    record(request);

    static const string emulation = emulation_hash();
    string object = stem + "-" + emulation + ".so";
    options.push_back("-I" + headers);
    write_file(source, program->source);
    if (!exists(object) && !compile(program, source, options, object))
        return NVRTC_ERROR_COMPILATION;
    program->image = IMAGE_PREFIX + object + '\0';
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    return *size = program->log.size() + 1, NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    return strcpy(log, program->log.c_str()), NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    return *size = program->image.size(), NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    return program->image.copy(image, program->image.size()), NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    delete *program;
    return *program = nullptr, NVRTC_SUCCESS;
}
