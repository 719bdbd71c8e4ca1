// Times CLBlast's SGEMM after a warm-up, and checks a sample of the product.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

#include <CL/opencl.hpp>
#include <clblast.h>

int main() {
    const size_t n = 1024;
    std::vector<float> a(n * n), b(n * n), c(n * n);
    for (size_t i = 0; i < n * n; i++) {
        a[i] = float(i % 13) - 6;
        b[i] = float(i % 7) - 3;
    }
    cl::CommandQueue queue = cl::CommandQueue::getDefault();
    cl::Buffer left(a.begin(), a.end(), true), right(b.begin(), b.end(), true);
    cl::Buffer product(c.begin(), c.end(), false);

    using clock = std::chrono::steady_clock;
    std::chrono::duration<double> best(INFINITY), total(0);
    for (int round = 0; round < 5 || total.count() < 5; round++) {
        auto start = clock::now();
        auto plain = clblast::Transpose::kNo;
        auto status = clblast::Gemm(clblast::Layout::kRowMajor, plain, plain, n, n, n, 1.0f, left(), 0, n,
                                    right(), 0, n, 0.0f, product(), 0, n, &queue());
        if (status != clblast::StatusCode::kSuccess || queue.finish() != CL_SUCCESS)
            return 1;
        std::chrono::duration<double> time = clock::now() - start;
        best = std::min(best, time);
        total += time;
    }
    cl::copy(queue, product, c.begin(), c.end());
    for (size_t i = 0; i < n * n; i += 1009) {
        float sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += a[i / n * n + k] * b[k * n + i % n];
        if (c[i] != sum)
            return 1;
    }
    std::printf("%.1f GFLOPS\n", 2e-9 * n * n * n / best.count());
}
