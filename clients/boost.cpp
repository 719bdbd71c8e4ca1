// Sorts, scans and reduces with Boost.Compute, compares with the standard library, and exits with
// work still in flight.
#include <algorithm>
#include <boost/compute/algorithm.hpp>
#include <boost/compute/container/vector.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace compute = boost::compute;

int main() {
    auto &queue = compute::system::default_queue();
    std::vector<unsigned> expected(1 << 20), found(expected.size());
    std::generate(expected.begin(), expected.end(), std::mt19937(1));
    compute::vector<unsigned> values(expected.begin(), expected.end(), queue);
    bool is_right = true;
    auto compare = [&](const char *what) {
        compute::copy(values.begin(), values.end(), found.begin(), queue);
        std::cout << what << (found == expected ? ": right\n" : ": wrong\n");
        is_right &= found == expected;
    };

    compute::sort(values.begin(), values.end(), queue);
    std::sort(expected.begin(), expected.end());
    compare("sort");

    compute::inclusive_scan(values.begin(), values.end(), values.begin(), queue);
    std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
    compare("scan");

    compute::reduce(values.begin(), values.end(), values.begin(), queue);
    expected[0] = std::reduce(expected.begin(), expected.end(), 0u);
    compare("reduce");

    compute::sort(values.begin(), values.end(), queue);
    return !is_right;
}
