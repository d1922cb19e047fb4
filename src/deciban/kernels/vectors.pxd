from libc.stdint cimport int32_t, uint32_t


cdef extern from "vectors.h" nogil:
    enum:
        LANES

    ctypedef struct Weighing:
        float scale, floor, weight, early, late, strong
        int32_t band

    void take_logs(const double* numbers, double* logs, size_t count)
    void add_runs(double* sums, const double* terms, const uint32_t* starts, size_t runs, size_t count)
    void sum_channels(const Weighing* features, size_t count, const float* counts, size_t stride, size_t banded, float* sums)
    void find_lifts(double* counts, const double* expected, double* totals, size_t classes, size_t rows, double m)
    void multiply_by(double* products, const double* factors, size_t count)
    void add_multiple(double* sums, double factor, const double* terms, size_t count)
    void dot_rows(const float* rows, size_t count, size_t width, const float* vector, double* products)
    void add_difference(float* sums, float factor, const float* first, const float* second, size_t width)
    void add_squared_difference(float* sums, float factor, const float* first, const float* second, size_t width)
