// Reports a CUDA program's copies, kernel times and flops to spur.
//
//     nvcc axpy.cu $(pkg-config --cflags --libs-only-L --libs-only-l spur) -o axpy
//     spur record -o axpy.spur -- ./axpy && spur summary axpy.spur
#include <cuda_runtime.h>
#include <spur/spur.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int length = 1 << 22, rounds = 10, block = 256;
constexpr size_t bytes = length * sizeof(double);

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        std::exit(3);
    }
}

__global__ void axpy(double a, const double *x, double *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        y[i] += a * x[i];
}

static double *upload(const std::vector<double> &values) {
    double *on_gpu = nullptr;
    check(cudaMalloc(&on_gpu, bytes));
    spur::scoped_event event("upload");
    check(cudaMemcpy(on_gpu, values.data(), bytes, cudaMemcpyHostToDevice));
    spur_cpu_to_gpu(bytes);
    return on_gpu;
}

// A launch returns at once, so the kernel's time comes from a pair of CUDA's events.
static void multiply(const double *x, double *y, cudaEvent_t start, cudaEvent_t stop) {
    spur::scoped_event event("axpy");
    check(cudaEventRecord(start));
    axpy<<<(length + block - 1) / block, block>>>(2, x, y);
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    spur_gpu_time(milliseconds / 1000);
    spur_gpu_flops(2.0 * length);
}

int main() {
    std::vector<double> values(length, 1);
    double *x = upload(values);
    double *y = upload(values);
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    for (int round = 0; round < rounds; round++)
        multiply(x, y, start, stop);

    spur::scoped_event event("download");
    check(cudaMemcpy(values.data(), y, bytes, cudaMemcpyDeviceToHost));
    spur_gpu_to_cpu(bytes);
    event.end();
    std::printf("%g\n", values.back());
    check(cudaFree(x));
    check(cudaFree(y));
}
