// The bound on a blend over a box, from a bound on each member's score.
//
// What the other members can add at most gives each a *floor*, below which its duel is lost. Each duel also reports a
// *ceiling* on its score at each position, and a position goes when the members' ceilings there fall short together.
#pragma once

#include "domains.hpp"
#include "split.hpp"

namespace suffice {

class Tally {
  public:
    // The table has one duel for each voter.
    Tally(const Ensemble &ensemble, int label, const Table &table);

    void load(const Terms &terms);

    // Starts a round on a box, with nothing known of the duels.
    void begin(const Domains &domains);
    // Reports a bound on a duel's slack, over the box or at one position.
    void bound(int duel, Gain slack) { tops_[units_ + duel] = static_cast<double>(slack) * grains_[units_ + duel]; }
    void bound(int duel, int position, Gain slack) {
        ceilings_[position * members_ + units_ + duel] = static_cast<double>(slack) * grains_[units_ + duel];
    }
    double spare() const { return blend_.spare(tops_.data()); }
    // The least slack with which a duel can be part of a win.
    Gain floor(int duel) const;
    // The stretch of a duel's slack that is worth telling apart finely.
    Gain scope(int duel) const;

    // Removes the positions that fall short, and guesses the best of each feature. Says whether any went.
    bool narrow(Domains &domains, std::vector<int> &guess);

    // Adds what a duel gives up on each side of each split of a feature, in units of `grain` gains.
    void add(int duel, int feature, const Loss *sides, int count, Gain grain);
    // Offers the splits of the features that some duel has added to.
    void offer(const Domains &domains, Split &split);

  private:
    double least_score(int member) const;
    double slope(int member);
    void add_member(int member, int feature, const Loss *sides, int count, double grain);

    const Blend &blend_;
    const Table &table_;
    const int units_, members_;
    std::vector<double> grains_; // the score of one gain
    std::vector<double> starts_, terms_, tops_, ceilings_, slopes_, scores_;
    std::vector<int> summed_, offered_; // the features with terms, and those with sides
    std::vector<char> keep_, is_offered_;
    std::vector<Loss> sides_, own_;
    std::vector<std::pair<int, Gain>> steps_;
};

} // namespace suffice
