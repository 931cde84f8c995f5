// Sums within a block, in a fixed order, so that a run repeats bit for bit.

// The total over the threads that share threadIdx.x. blockDim.y must be a power of two.
__device__ double column_total(double term) {
    __shared__ double terms[THREADS];
    const int own = threadIdx.y * blockDim.x + threadIdx.x;
    terms[own] = term;
    __syncthreads();
    for (unsigned reach = blockDim.y / 2; reach; reach /= 2) {
        if (threadIdx.y < reach) terms[own] += terms[own + reach * blockDim.x];
        __syncthreads();
    }
    const double total = terms[threadIdx.x];
    __syncthreads();  // The next call overwrites the terms.
    return total;
}
