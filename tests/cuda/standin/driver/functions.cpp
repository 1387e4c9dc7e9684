// The functions that CUDA has and libm lacks, computed in long double, slowly and plainly.
#include <cmath>

namespace standin::functions {

using Wide = long double;
constexpr Wide PI = M_PIl;

Wide sinpi(Wide x) {
    Wide rest = remainderl(x, 2);
    return rest == floorl(rest) ? copysignl(0, x) : sinl(PI * rest);
}

Wide cospi(Wide x) { return sinpi(0.5L - fabsl(remainderl(x, 2))); }
Wide rsqrt(Wide x) { return 1 / sqrtl(x); }
Wide normcdf(Wide x) { return erfcl(-x / M_SQRT2l) / 2; }

Wide erfcx(Wide x) {
    if (!(x > 100))
        return expl(x * x) * erfcl(x);
    Wide step = 1 / (2 * x * x);
    return (1 - step * (1 - 3 * step * (1 - 5 * step * (1 - 7 * step)))) / (x * sqrtl(PI));
}

// Newton's method on log erfc, which is concave: it closes in from above.
Wide erfcinv(Wide y) {
    if (!(y > 0 && y < 1))
        return y == 0 ? INFINITY : y == 1 ? 0 : y > 1 ? -erfcinv(2 - y) : NAN;
    Wide x = sqrtl(-logl(y));
    for (int i = 0; i < 7; i++)
        x += logl(erfcl(x) / y) * erfcx(x) * sqrtl(PI) / 2;
    return x;
}

Wide erfinv(Wide y) {
    if (!(fabsl(y) < 0.5))
        return copysignl(erfcinv(1 - fabsl(y)), y);
    Wide x = y;
    for (int i = 0; i < 5; i++)
        x -= (erfl(x) - y) * expl(x * x) * sqrtl(PI) / 2;
    return x;
}

Wide normcdfinv(Wide p) { return -M_SQRT2l * erfcinv(2 * p); }

Wide bessel_i(int order, Wide x) {
    Wide term = order ? x / 2 : 1, sum = term;
    for (int k = 1; fabsl(term) > fabsl(sum) * 1e-20L; k++)
        sum += term *= x * x / (4.0L * k * (k + order));
    return std::isnan(x) ? x : sum;
}

Wide cyl_bessel_i0(Wide x) { return bessel_i(0, x); }
Wide cyl_bessel_i1(Wide x) { return bessel_i(1, x); }

#define OFFER(name)                                                                                \
    extern "C" double standin_##name(double x) { return name(x); }                                 \
    extern "C" float standin_##name##f(float x) { return name(x); }
OFFER(cospi)
OFFER(cyl_bessel_i0)
OFFER(cyl_bessel_i1)
OFFER(erfcinv)
OFFER(erfcx)
OFFER(erfinv)
OFFER(normcdf)
OFFER(normcdfinv)
OFFER(rsqrt)
OFFER(sinpi)

} // namespace standin::functions
