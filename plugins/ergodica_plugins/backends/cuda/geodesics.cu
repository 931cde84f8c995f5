// A step on the sphere along the tangent part of a*u + b*v + c*w. A block takes one chain.

extern "C" __global__ void glide(real* out, long long n, const real* x, const real* u,
                                 const real* v, const real* w, double a, double b, double c) {
    const long long begin = blockIdx.x * n + threadIdx.y, end = (blockIdx.x + 1) * n;
    real square = 0, radial = 0, speed = 0;
    for (long long at = begin; at < end; at += blockDim.y) {
        out[at] = (real)a * u[at] + (real)b * v[at] + (real)c * w[at];
        square += x[at] * x[at];
        radial += x[at] * out[at];
    }
    square = column_total(square);
    radial = column_total(radial) / square;
    for (long long at = begin; at < end; at += blockDim.y) {
        out[at] -= radial * x[at];
        speed += out[at] * out[at];
    }
    const double angle = sqrt(column_total(speed) / n) + 1e-30;
    // Dividing by the present length stops rounding from drifting off the sphere.
    const real keep = cos(angle) * sqrt((double)n / square), turn = sin(angle) / angle;
    for (long long at = begin; at < end; at += blockDim.y) out[at] = keep * x[at] + turn * out[at];
}
