// The framework's random numbers, computed in float64 as it defines them.

struct Words {
    unsigned at[4];
};

__device__ Words philox(unsigned k0, unsigned k1, long long step, unsigned chain, unsigned block) {
    Words c = {{(unsigned)step, (unsigned)(step >> 32), chain, block}};
    for (int round = 0; round < 10; ++round) {
        const unsigned long long p0 = c.at[0] * 0xD2511F53ull, p2 = c.at[2] * 0xCD9E8D57ull;
        c = {{(unsigned)(p2 >> 32) ^ c.at[1] ^ k0, (unsigned)p2,
              (unsigned)(p0 >> 32) ^ c.at[3] ^ k1, (unsigned)p0}};
        k0 += 0x9E3779B9u;
        k1 += 0xBB67AE85u;
    }
    return c;
}

// One of the two normals that Box and Muller make of a pair of words.
__device__ double normal(unsigned radial, unsigned angular, bool second) {
    const double angle = angular * (6.283185307179586 / 4294967296.0);
    return sqrt(-2 * log((radial + 0.5) / 4294967296.0)) * (second ? sin(angle) : cos(angle));
}

// `out` is (steps, chains, n), with `count` numbers in all and a thread for each.
extern "C" __global__ void variates(real* out, long long count, long long k0, long long k1,
                                    long long first_step, long long chains, long long n,
                                    long long gaussian) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    const long long row = at / n, site = at % n;
    const Words words = philox(k0, k1, first_step + row / chains, row % chains, site / 4);
    const unsigned radial = site & 2 ? words.at[2] : words.at[0];
    const unsigned angular = site & 2 ? words.at[3] : words.at[1];
    out[at] = gaussian ? normal(radial, angular, site & 1)
                       : (((site & 1 ? angular : radial) >> 9) + 0.5) / 8388608.0;
}

// The first normal of each step.
extern "C" __global__ void first_normals(real* out, long long count, long long k0, long long k1,
                                         const long long* steps) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    const Words words = philox(k0, k1, steps[at], 0, 0);
    out[at] = normal(words.at[0], words.at[1], false);
}
