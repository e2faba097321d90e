// The part of an ensemble that one contest can reach from one box, laid out as bit masks.
//
// Each tree keeps its reachable leaves as bits, best first. A *slot* is one tree's view of one
// feature: the feature's range in *segments*, each with the mask of leaves that it allows. Places
// that no slot and no clause tells apart are merged into one *position*.
#pragma once

#include "bits.hpp"
#include "ensemble.hpp"

#include <functional>
#include <optional>

namespace suffice {

// One class that must beat each of some others.
struct Contest {
    int label;
    std::vector<int> others;
    bool operator<(const Contest &that) const {
        return label != that.label ? label < that.label : others < that.others;
    }
};

struct Table {
    struct Tree {
        int word, words; // its share of a vector of leaf masks
        int leaf;        // its first entry in `gains` and `path`
        int slot, slot_end;
    };
    struct Slot {
        int feature, tree;
        int edge, segments; // segments + 1 entries of `edges`
        int mask;           // segments * words entries of `masks`
    };
    // The trees of one duel, and what their gains must add up to.
    struct Duel {
        int tree, tree_end;
        Gain need;
    };

    std::vector<Tree> trees;
    std::vector<Slot> slots;
    std::vector<Duel> duels;
    std::vector<int> edges;
    std::vector<Word> masks;
    std::vector<Gain> gains;
    std::vector<int> path, path_slots;  // for each leaf, the slots that restrict it
    std::vector<int> users, user_slots; // for each feature, its slots
    std::vector<int> first;             // each feature's first position; each ends with a spare one
    std::vector<int> start;             // each position's first place
    std::vector<Clause> clauses;        // over positions
    std::vector<int> tied;              // the features in those clauses
    int words = 0;
    bool all_trees = false; // as compiled
    bool coarse = false;    // some of its leaves are shared nodes, at the best gain below them
    bool wide = false;      // some tree needs more than one word

    // The positions that overlap some places.
    void to_positions(int feature, const Cells &places, Cells &out) const;
    Clause to_positions(const Clause &clause) const;
    int position(int feature, int place) const;
    size_t bytes() const;
};

struct Compiled {
    std::optional<Table> table;
    int split = -1; // without a table: a node at which to halve the box, or none if the contest is lost
};

// About how many words of masks a tree needs beyond one a segment. They grow with the square of its reachable leaves.
inline size_t mask_cost(size_t leaves) { return leaves * (leaves / 64); }

// A box that needs more than `budget` words is not compiled, and a tree that would need them alone is cut short at
// shared nodes. With `all_trees`, trees outside the contest join it with
// no gain. A blend has one duel for each voter, and `viable` judges the most slack that each can have.
Compiled compile(const Ensemble &ensemble, const std::vector<Clause> &clauses, const Box &box, const Contest &contest,
                 bool all_trees, size_t budget, const std::function<void()> &poll,
                 const std::function<bool(const std::vector<Gain> &)> &viable = nullptr);

} // namespace suffice
