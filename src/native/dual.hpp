// A tighter bound for hard boxes, by passing costs between the trees that share a feature.
//
// Each leaf costs what it gives up against its tree's best, and the costs may total the slack at
// most. Updating a feature moves the least cost of each of its values out of the trees. The least
// total over its values is then certain, and comes off the slack; what a value costs beyond that is
// shared back among the trees, where the other features will meet it. This is block coordinate
// ascent on the dual of the linear relaxation. Every state is a valid bound, so it can stop at any
// time, and a child box starts from its parent's state.
#pragma once

#include "domains.hpp"
#include "lanes.hpp"
#include "tally.hpp"

namespace suffice {

class Dual {
  public:
    // Starts on the live leaves of one duel, one in each lane. With `lump`, the leaves that tie for a tree's worst
    // share a lane. In a blend it reports to the `tally`, which says what it needs.
    // False if so many trees are crowded that the bound would be of little use.
    bool start(const Table &table, int number, const Word *alive, const Domains &domains, bool lump, Tally *tally);
    // Whether some lane stands for several leaves, so that one lane left is not one leaf left.
    bool lumped() const { return lumped_; }
    // Whether some tree has more leaves than lanes. Its last lane then takes the rest, at the best of their gains.
    bool crowded() const { return crowded_; }

    // Updates every feature once, `first` before the others, and guesses a position for each near the
    // one given. Removes positions that cost too much. False when the box holds no solution.
    bool sweep(Domains &domains, int first, const std::vector<int> &near, std::vector<int> &guess);

    Gain slack() const { return state_.slack - floor_; }
    // Gives the tally the bound as it stands.
    void report() const { tally_->bound(number_, in_gains(state_.slack)); }
    // Whether a point of the box may meet the need. Like `offer`, it follows a sweep.
    bool reaches(const std::vector<int> &positions);
    // Offers splits. False when each tree has one leaf left.
    bool offer(const Domains &domains, Split &split);

    void push();
    void pop();

  private:
    struct Feature {
        int index, link; // its links start there in `which_`
        int open;        // where its open pieces go
    };
    struct State {
        std::vector<Cost> costs;
        std::vector<Word> alive;
        std::vector<int> active; // for each feature, how many links still tell leaves apart
        std::vector<Gain> taken; // for each feature, what it has taken off the slack
        Gain slack;
    };

    bool update(int number, Domains &domains, int near, int &guess);
    Gain in_gains(Gain slack) const { return (slack + 1) * (Gain{1} << shift_) - 1; }

    const Table *table_ = nullptr;
    Tally *tally_ = nullptr;
    int number_ = 0, shift_ = 0;
    Gain floor_ = 0; // the slack that must remain
    bool lumped_ = false, crowded_ = false;
    std::vector<Feature> features_;
    std::vector<Link> links_;
    std::vector<int> which_, leaf_at_, bits_, residual_at_;
    std::vector<Piece> pieces_, open_;
    std::vector<Cost> losses_;
    std::vector<Word> own_, reached_;
    std::vector<Gain> total_, excess_;
    std::vector<Loss> sides_;
    std::vector<std::pair<int, Gain>> steps_;
    Gain full_slack_ = 0;
    State state_;
    std::vector<State> saved_; // kept allocated beyond `depth_`
    size_t depth_ = 0;
};

} // namespace suffice
