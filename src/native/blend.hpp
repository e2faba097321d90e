// A decision on several scores: each member adds a function of its own that never falls, and the sum has a need.
//
// A *voter's* score is the lead in one part of an ensemble. A *unit's* is a sum over the features, whose terms come
// with each query. Each class has a blend of its own, in which more is better.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace suffice {

// A function that never falls, held from above by a staircase. Its steps widen away from zero as floats do.
class Stairs {
  public:
    // Where each step ends, in rising order. One ends just below zero, where a vote turns.
    static std::vector<double> ends();
    // The function at those ends. Throws std::invalid_argument if it falls.
    explicit Stairs(std::vector<double> levels);

    double operator()(double score) const { return levels_[step(score)]; }
    // Its likely value, by a line across the step. In the step where a vote turns, that is the step's own.
    double estimate(double score) const {
        const int own = step(score);
        const double along = static_cast<double>(word(score) << (12 + bits)) * 0x1p-64;
        const double rise = own == half || own == 0 || own == 2 * half - 1 ? 0 : levels_[own] - levels_[own - 1];
        return levels_[own] - rise * (score < 0 ? along : 1 - along);
    }
    double height() const { return height_; } // between scores of -8 and 8
    // A score below which the level is not reached.
    double inverse(double level) const;
    // A smooth stand-in that only steers, as the function may be flat. It lies between -1 and 0 times the height.
    double hint(double score) const { return height_ * (score / (1 + std::abs(score)) - 1) / 2; }

  private:
    static constexpr int bits = 11, half = 12 << bits; // the steps in each doubling, and on each side of zero

    static std::uint64_t word(double score) {
        const double size = std::abs(score) + 1;
        std::uint64_t own;
        std::memcpy(&own, &size, sizeof own);
        return own;
    }
    static int step(double score) {
        const int away =
            static_cast<int>(std::min<std::uint64_t>((word(score) >> (52 - bits)) - (1023 << bits), half - 1));
        return score < 0 ? half - 1 - away : half + away;
    }
    static double edge(int step); // where it starts

    std::vector<double> levels_;
    double height_;
};

struct Blend {
    std::vector<Stairs> links; // the units', and then the voters'
    double need;
    int units;

    int members() const { return static_cast<int>(links.size()); }
    // By how much these scores may exceed the need. If it is negative, the class does not win.
    double spare(const double *scores) const;
    // An estimate of that, which only steers. It is positive for a clear win, and elsewhere less by the hints.
    double lead(const double *scores) const;
};

// For one query, the most that the units get: to start with, and from each place of each feature.
struct Terms {
    std::vector<double> start;
    std::vector<std::vector<double>> of; // for each feature, a row of units for each place. Empty if it adds nothing
};

} // namespace suffice
