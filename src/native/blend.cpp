#include "blend.hpp"

#include <stdexcept>

namespace suffice {
namespace {

constexpr double far = 1e100;   // beyond every score
constexpr double blur = 1e-11;  // more than rounding can move a score when its step is looked up
constexpr double clear = 3e-5;  // a share of the links' height, beyond which rounding seldom reaches
constexpr double hinting = 0.1; // what the hints weigh beside the links

} // namespace

double Stairs::edge(int step) {
    const int away = std::abs(step - half);
    const double size = away == half ? far : std::ldexp(1 + (away % (1 << bits)) / double{1 << bits}, away >> bits) - 1;
    return step < half ? -size : size;
}

std::vector<double> Stairs::ends() {
    std::vector<double> ends;
    for (int step = 1; step <= 2 * half; ++step)
        ends.push_back(step == half ? -1e-300 : edge(step) + blur);
    return ends;
}

Stairs::Stairs(std::vector<double> levels) : levels_(std::move(levels)) {
    if (levels_.size() != 2 * half || !std::is_sorted(levels_.begin(), levels_.end()) ||
        !std::all_of(levels_.begin(), levels_.end(), [](double level) { return std::isfinite(level); }))
        throw std::invalid_argument("a link needs a finite level for each step, and must not fall");
    height_ = (*this)(8) - (*this)(-8);
}

double Stairs::inverse(double level) const {
    const int step = static_cast<int>(std::lower_bound(levels_.begin(), levels_.end(), level) - levels_.begin());
    return step == half ? 0 : edge(step) - blur;
}

double Blend::spare(const double *scores) const {
    double sum = -need;
    for (const Stairs &link : links)
        sum += link(*scores++);
    return sum;
}

double Blend::lead(const double *scores) const {
    double sum = -need;
    for (int member = 0; member < members(); ++member)
        sum += links[member].estimate(scores[member]) - clear * links[member].height();
    if (sum <= 0)
        for (const Stairs &link : links)
            sum += hinting * link.hint(*scores++);
    return sum;
}

} // namespace suffice
