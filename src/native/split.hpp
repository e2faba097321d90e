// Chooses where to split a box: where the trees give up most on both sides.
#pragma once

#include "ensemble.hpp"

namespace suffice {

struct Split {
    int feature = -1, rank = 0; // the low side holds the feature's open positions before `rank`
    bool low_first = true;
    double merit = -1;
};

// Steps of three sums over a feature's ranks: what the trees give up when the feature lies at that
// rank, when it is held below it, and when it is held at or above it.
struct Loss {
    Gain at, below, above;
};

// Adds one tree's steps to `below` and `above`. From the rank in each pair up to the next, the tree
// gives up the amount in that pair. The first rank is zero. `below` also takes in the least amount.
inline void add_sides(const std::pair<int, Gain> *pieces, int count, Loss *loss) {
    Gain least = pieces[0].second;
    loss[0].below += least;
    for (int i = 1; i < count; ++i) {
        const Gain wider = std::min(least, pieces[i].second);
        loss[pieces[i].first + 1].below += wider - least;
        least = wider;
    }
    least = pieces[count - 1].second;
    for (int i = count - 1; i > 0; --i) {
        const Gain wider = std::min(least, pieces[i - 1].second);
        loss[pieces[i].first].above += least - wider;
        least = wider;
    }
}

// Offers each split of a feature with `count` open positions. `floor` keeps a free side from
// hiding what the other side gives up.
inline void offer_splits(int feature, const Loss *loss, int count, Gain floor, Split &best) {
    Gain below = loss[0].below + floor, above = floor;
    for (int rank = 1; rank < count; ++rank) {
        below += loss[rank].below;
        above += loss[rank].above;
        const double merit = static_cast<double>(std::max(below, floor)) * static_cast<double>(std::max(above, floor));
        if (merit > best.merit)
            best = {feature, rank, below < above, merit};
    }
}

} // namespace suffice
