#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The OpenCL library is opened at run time, so no SDK is needed. */
#ifdef _WIN32
#include <windows.h>
#define API __stdcall
#define OPEN_LIBRARY() ((void *)LoadLibraryA("OpenCL.dll"))
#define FIND(library, name) ((void (*)(void))GetProcAddress((HMODULE)(library), name))
#else
#include <dlfcn.h>
#define API
#ifdef __APPLE__
#define OPEN_LIBRARY() dlopen("/System/Library/Frameworks/OpenCL.framework/OpenCL", RTLD_NOW)
#else
#define OPEN_LIBRARY() dlopen("libOpenCL.so.1", RTLD_NOW)
#endif
#define FIND(library, name) ((void (*)(void))(uintptr_t)dlsym(library, name))
#endif

typedef void *handle;
typedef struct { uint32_t order, type; } image_format;
typedef struct {
    uint32_t type;
    size_t width, height, depth, layers, row_pitch, slice_pitch;
    uint32_t levels, samples;
    handle buffer;
} image_description;

#define WAIT_LIST uint32_t, const handle *, handle *
#define FUNCTIONS(X) \
    X(int32_t, clGetPlatformIDs, (uint32_t, handle *, uint32_t *)) \
    X(int32_t, clGetPlatformInfo, (handle, uint32_t, size_t, void *, size_t *)) \
    X(int32_t, clGetDeviceIDs, (handle, uint64_t, uint32_t, handle *, uint32_t *)) \
    X(int32_t, clGetDeviceInfo, (handle, uint32_t, size_t, void *, size_t *)) \
    X(handle, clCreateContext, (const intptr_t *, uint32_t, const handle *, void *, void *, int32_t *)) \
    X(handle, clCreateCommandQueue, (handle, handle, uint64_t, int32_t *)) \
    X(handle, clCreateProgramWithSource, (handle, uint32_t, const char **, const size_t *, int32_t *)) \
    X(int32_t, clBuildProgram, (handle, uint32_t, const handle *, const char *, void *, void *)) \
    X(int32_t, clGetProgramBuildInfo, (handle, handle, uint32_t, size_t, void *, size_t *)) \
    X(int32_t, clGetProgramInfo, (handle, uint32_t, size_t, void *, size_t *)) \
    X(int32_t, clCreateKernelsInProgram, (handle, uint32_t, handle *, uint32_t *)) \
    X(int32_t, clGetKernelWorkGroupInfo, (handle, handle, uint32_t, size_t, void *, size_t *)) \
    X(handle, clCreateKernel, (handle, const char *, int32_t *)) \
    X(handle, clCreateBuffer, (handle, uint64_t, size_t, void *, int32_t *)) \
    X(handle, clCreateSubBuffer, (handle, uint64_t, uint32_t, const void *, int32_t *)) \
    X(handle, clCreateImage, (handle, uint64_t, const image_format *, const image_description *, void *, int32_t *)) \
    X(handle, clCreateSampler, (handle, uint32_t, uint32_t, uint32_t, int32_t *)) \
    X(int32_t, clSetKernelArg, (handle, uint32_t, size_t, const void *)) \
    X(int32_t, clEnqueueNDRangeKernel, \
      (handle, handle, uint32_t, const size_t *, const size_t *, const size_t *, WAIT_LIST)) \
    X(int32_t, clEnqueueReadBuffer, (handle, handle, uint32_t, size_t, size_t, void *, WAIT_LIST)) \
    X(int32_t, clEnqueueReadImage, \
      (handle, handle, uint32_t, const size_t *, const size_t *, size_t, size_t, void *, WAIT_LIST)) \
    X(int32_t, clFinish, (handle))
#define DECLARE(result, name, parameters) typedef result (API *name##_type) parameters; static name##_type name;
#define LOAD(result, name, parameters) if (!(name = (name##_type)FIND(library, #name))) give_up("cannot find " #name);
FUNCTIONS(DECLARE)

enum {
    PLATFORM_NAME = 0x902, DEVICE_NAME = 0x102b, DRIVER_VERSION = 0x102d, BINARY_SIZES = 0x1165,
    BINARIES = 0x1166, BUILD_LOG = 0x1183, WORK_GROUP_SIZE = 0x11b0, REGION = 0x1220, COPY_HOST_PTR = 32
};

/* Not static: a case may not use them all. */
handle device, context, queue, program, kernel;
int32_t status;
int wrong;

void give_up(const char *reason)
{
    printf("%s\n", reason);
    exit(2);
}

void check(int32_t code, const char *call)
{
    if (code != 0) {
        printf("FAIL: %s gave %d\n", call, (int)code);
        exit(1);
    }
}

void *allocate(size_t size)
{
    void *memory = calloc(size + 1, 1);
    if (!memory)
        give_up("out of memory");
    return memory;
}

/* Takes the first device that has this text in its own or its platform's name. */
void start(const char *wanted)
{
    handle platforms[32], devices[32];
    uint32_t platform_count = 0, device_count, p, d;
    void *library = OPEN_LIBRARY();
    setvbuf(stdout, NULL, _IONBF, 0);
    if (!library)
        give_up("cannot open the OpenCL library");
    FUNCTIONS(LOAD)
    clGetPlatformIDs(32, platforms, &platform_count);
    for (p = 0; p < platform_count && p < 32 && !device; p++) {
        if (clGetDeviceIDs(platforms[p], 0xffffffff, 32, devices, &device_count) != 0)
            continue;
        for (d = 0; d < device_count && d < 32 && !device; d++) {
            char platform[256] = "", name[256] = "", driver[256] = "";
            clGetPlatformInfo(platforms[p], PLATFORM_NAME, sizeof platform, platform, NULL);
            clGetDeviceInfo(devices[d], DEVICE_NAME, sizeof name, name, NULL);
            clGetDeviceInfo(devices[d], DRIVER_VERSION, sizeof driver, driver, NULL);
            if (strstr(platform, wanted) || strstr(name, wanted))
                device = devices[d];
            printf("%s %s: %s, driver %s\n", device ? "using" : "passing over", platform, name, driver);
        }
    }
    if (!device)
        give_up("no device matches; give part of a platform's or a device's name as the argument");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
}

void build(const char **lines, size_t count, const char *options)
{
    printf("building\n");
    program = clCreateProgramWithSource(context, (uint32_t)count, lines, NULL, &status);
    check(status, "clCreateProgramWithSource");
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (status != 0) {
        size_t size = 0;
        char *text;
        clGetProgramBuildInfo(program, device, BUILD_LOG, 0, NULL, &size);
        text = (char *)allocate(size);
        clGetProgramBuildInfo(program, device, BUILD_LOG, size, text, NULL);
        printf("%s\n", text);
    }
    check(status, "clBuildProgram");
}

/* Some platforms generate code only when they are asked for the binary, or about a kernel. */
void generate_code(void)
{
    size_t size = 0;
    uint32_t count = 0, k;
    handle *kernels;
    void *binary;
    check(clGetProgramInfo(program, BINARY_SIZES, sizeof size, &size, NULL), "clGetProgramInfo");
    binary = allocate(size);
    check(clGetProgramInfo(program, BINARIES, sizeof binary, &binary, NULL), "clGetProgramInfo");
    clCreateKernelsInProgram(program, 0, NULL, &count);
    kernels = (handle *)allocate(count * sizeof(handle));
    if (clCreateKernelsInProgram(program, count, kernels, NULL) == 0)
        for (k = 0; k < count; k++)
            check(clGetKernelWorkGroupInfo(kernels[k], device, WORK_GROUP_SIZE, sizeof size, &size, NULL),
                  "clGetKernelWorkGroupInfo");
}

/* Makes a buffer, or an image if it has a description. Its contents repeat a pattern, unless it
   shares the memory of another buffer. */
handle create(uint64_t flags, size_t size, const unsigned char *pattern, size_t length,
              const image_format *format, const image_description *description)
{
    unsigned char *bytes = pattern ? (unsigned char *)allocate(size) : NULL;
    handle object;
    size_t i;
    for (i = 0; pattern && i < size; i++)
        bytes[i] = pattern[i % length];
    flags |= pattern ? COPY_HOST_PTR : 0;
    object = description ? clCreateImage(context, flags, format, description, bytes, &status)
                         : clCreateBuffer(context, flags, size, bytes, &status);
    check(status, description ? "clCreateImage" : "clCreateBuffer");
    free(bytes);
    return object;
}

handle sub_buffer(handle buffer, uint64_t flags, size_t offset, size_t size)
{
    size_t region[2] = {offset, size};
    handle object = clCreateSubBuffer(buffer, flags, REGION, region, &status);
    check(status, "clCreateSubBuffer");
    return object;
}

void choose_kernel(const char *name)
{
    printf("launching %s\n", name);
    kernel = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");
}

void set_argument(uint32_t index, size_t size, const void *value)
{
    check(clSetKernelArg(kernel, index, size, value), "clSetKernelArg");
}

void set_sampler(uint32_t index, uint32_t normalized, uint32_t addressing, uint32_t filter)
{
    handle sampler = clCreateSampler(context, normalized, addressing, filter, &status);
    check(status, "clCreateSampler");
    set_argument(index, sizeof sampler, &sampler);
}

void launch(uint32_t axes, const size_t *offset, const size_t *global, const size_t *local)
{
    check(clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    check(clFinish(queue), "clFinish");
}

/* The number that some bits stand for. `kind` is 'f'loating, 's'igned or 'u'nsigned. */
double value_of(uint64_t bits, char kind, size_t width)
{
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    uint32_t narrow = (uint32_t)bits;
    double wide;
    float single;
    if (kind != 'f')
        return kind == 's' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
    memcpy(&wide, &bits, sizeof wide);
    if (width == 2) /* A half becomes a float that is 2^112 times too small. */
        narrow = (narrow & 0x8000) << 16 | (narrow & 0x7fff) << 13 | ((narrow & 0x7c00) == 0x7c00 ? 0x7f800000 : 0);
    memcpy(&single, &narrow, sizeof single);
    return width == 8 ? wide : width == 4 ? single : single * 5192296858534827628530496329220096.0;
}

typedef struct { size_t first, count; uint64_t bits; } run;

/* Compares an object with the runs of equal numbers that it should hold. `region` is for an image. */
void expect(const char *name, handle object, size_t size, const size_t *region, char kind, size_t width,
            double tolerance, const run *runs, size_t count)
{
    unsigned char *bytes = (unsigned char *)allocate(size);
    size_t origin[3] = {0, 0, 0}, r, i;
    check(region ? clEnqueueReadImage(queue, object, 1, origin, region, 0, 0, bytes, 0, NULL, NULL)
                 : clEnqueueReadBuffer(queue, object, 1, 0, size, bytes, 0, NULL, NULL), "reading the results");
    for (r = 0; r < count; r++) {
        for (i = runs[r].first; i < runs[r].first + runs[r].count; i++) {
            uint64_t bits = 0;
            double got, wanted = value_of(runs[r].bits, kind, width);
            memcpy(&bits, bytes + i * width, width);
            got = value_of(bits, kind, width);
            if (bits == runs[r].bits || (got != got && wanted != wanted))
                continue;
            if ((kind == 'f' || tolerance > 0) && got - wanted <= tolerance && wanted - got <= tolerance)
                continue;
            if (wrong++ < 10)
                printf("number %lu of %s is %.9g (0x%llx), expected %.9g (0x%llx)\n", (unsigned long)i, name, got,
                       (unsigned long long)bits, wanted, (unsigned long long)runs[r].bits);
        }
    }
    free(bytes);
}

int finish(void)
{
    if (wrong)
        printf("FAIL: %d wrong values\n", wrong);
    else
        printf("PASS\n");
    return wrong != 0;
}
