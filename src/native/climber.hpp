// Local search for a point of a box at which one class leads another. It proves nothing.
//
// A step moves one feature to its best place, with the others held. The best point of
// each box is kept as a *summit*, as the next box is seldom far from the last.
#pragma once

#include "bits.hpp"
#include "ensemble.hpp"

namespace suffice {

class Climber {
  public:
    // It refers to the box, the terms and the two lists of clauses, which may change between climbs.
    Climber(const Ensemble &ensemble, int label, int other, const Box &box, const Terms &terms,
            const std::vector<Clause> &stated, const std::vector<Clause> &learned);

    // Call it whenever the box has changed.
    void restart();
    // Each climbs until the lead is positive or no step improves it, and gives the lead at `point()`.
    double from(const std::vector<int> &start);
    double again(); // from a kept summit or, when those are used up, from near the best one so far

    // Moves a point toward `near` for as long as its lead stays above minus the margin: in some order, each
    // feature the whole way if it can go, and then each number as far as it can. `first` goes part of the way at once.
    // False for a point of a blend whose lead is not clear to begin with.
    bool pull(std::vector<int> &point, const std::vector<int> &near, const std::vector<int> &order, int first,
              double margin);

    const std::vector<int> &point() const { return point_; }
    const std::vector<int> &best() const { return best_; }
    double best_lead() const { return best_lead_; }
    long long take_steps(); // the work since the last call, in units as long as a step of the exact search

  private:
    struct Piece {
        int tree, node, begin, end;
    };

    double settle();
    double measure();
    double climb(double lead);
    double step(int feature);
    void survey(int feature, int low, int high);
    void blend_profiles(int feature, int low, int high);
    void move(int feature, int place);
    void leap();
    int random(size_t count);

    const Ensemble &ensemble_;
    const int label_, other_;
    const Box &box_;
    const Terms &terms_;
    const Blend *const blend_; // or null
    const std::vector<Clause> *const clauses_[2];
    std::vector<int> trees_, leaves_, open_, point_, best_, scratch_;
    std::vector<std::vector<int>> summits_;
    std::vector<std::pair<double, int>> starts_;
    std::vector<Piece> pieces_, stack_;
    std::vector<double> profile_, sums_, scores_, trial_; // sums are the parts', and scores a blend's members'
    int low_ = 0;                                         // the first place of the last survey
    double best_lead_ = 0;
    size_t climbs_ = 0;
    std::uint64_t seed_ = 0;
    long long work_ = 0; // in nodes visited
};

} // namespace suffice
