from libc.stdint cimport uint32_t


cdef extern from "vectors.h" nogil:
    void take_logs(const double* numbers, double* logs, size_t count)
    void add_runs(double* sums, const double* terms, const uint32_t* starts, size_t runs, size_t count)
    void find_lifts(double* counts, const double* expected, double* totals, size_t classes, size_t rows, double m)
    void multiply_by(double* products, const double* factors, size_t count)
    void add_multiple(double* sums, double factor, const double* terms, size_t count)
    void dot_rows(const float* rows, size_t count, size_t width, const float* vector, double* products)
    void add_difference(float* sums, float factor, const float* first, const float* second, size_t width)
    void add_squared_difference(float* sums, float factor, const float* first, const float* second, size_t width)
