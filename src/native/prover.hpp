// Writes the proof that one class beats one rival all over a box, as docs/proof-format.md defines it.
//
// Nothing here is trusted: the checker lays out the duel, and judges the proof. The bound is that of
// `Dual`, but the aim differs. The search wants its answer soon, and removes cells at every update. A
// proof pays for each removal with a full set of moves, so this tightens a box further and only splits it.
// It also takes trees of any size, since a deep forest's proof would be far too long without moves.
#pragma once

#include "split.hpp"

#include <functional>

namespace suffice {

// The checker's layout of a duel. Cells are those of the claim's box, numbered without gaps.
struct Layout {
    std::vector<int> cells; // each one's number in the model
    std::vector<int> first; // each feature's first cell, and the end
    std::vector<Gain> gains;
    std::vector<int> leaf_tree;                         // rising
    std::vector<int> path_leaf, path_side;              // the sides that each leaf lies on
    std::vector<int> range_side, range_from, range_to;  // each side's ranges of pieces, by rising side
    std::vector<int> piece_link, piece_low, piece_high; // each piece's cells, by rising link
    std::vector<int> link_tree;                         // rising
    std::vector<Cells> clauses;                         // over the model's numbers
    Gain need;
};

struct Attempt {
    enum Status { proved, open, too_long } status;
    std::vector<Gain> words; // the proof, or the edges of a box that could not be closed
};

// `replay` says whether the model's own arithmetic closes a box. It and `poll` may throw.
// Throws std::invalid_argument unless the layout fits together.
Attempt prove(const Layout &layout, size_t most_words, const std::function<bool(const Cells &)> &replay,
              const std::function<void()> &poll);

} // namespace suffice
