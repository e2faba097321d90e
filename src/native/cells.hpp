// Sets of cells of one feature, and clauses over them.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace suffice {

// Strictly increasing edges of half-open ranges: {2, 4, 7, 8} holds the cells 2, 3 and 7.
using Cells = std::vector<int>;

// One set of cells for each feature.
using Box = std::vector<Cells>;

struct Literal {
    int feature;
    Cells cells;
};

using Clause = std::vector<Literal>;

// Edges that live in somebody else's array.
struct Edges {
    const int *first, *last;
    Edges(const int *from, const int *to) : first(from), last(to) {}
    Edges(const Cells &cells) : first(cells.data()), last(cells.data() + cells.size()) {}
};

inline bool contains(Edges cells, int cell) {
    bool inside = false;
    for (const int *edge = cells.first; edge != cells.last && *edge <= cell; ++edge)
        inside = !inside;
    return inside;
}

inline bool satisfies(const Clause &clause, const std::vector<int> &point) {
    return std::any_of(clause.begin(), clause.end(),
                       [&](const Literal &literal) { return contains(literal.cells, point[literal.feature]); });
}

inline bool satisfies(const std::vector<Clause> &clauses, const std::vector<int> &point) {
    return std::all_of(clauses.begin(), clauses.end(), [&](const Clause &clause) { return satisfies(clause, point); });
}

// Adds a range that starts at or after the start of every range added before.
inline void append(Cells &cells, int begin, int end) {
    if (begin >= end)
        return;
    if (!cells.empty() && begin <= cells.back()) {
        cells.back() = std::max(cells.back(), end);
    } else {
        cells.push_back(begin);
        cells.push_back(end);
    }
}

// Calls piece(begin, end, inside) for each range of `cells`, cut wherever `test` has an edge.
template <class Piece> void cut(Edges cells, Edges test, Piece piece) {
    const int *edge = test.first;
    for (const int *range = cells.first; range != cells.last; range += 2) {
        for (int begin = range[0]; begin < range[1];) {
            while (edge != test.last && *edge <= begin)
                ++edge;
            const int end = edge == test.last ? range[1] : std::min(*edge, range[1]);
            piece(begin, end, ((edge - test.first) & 1) != 0);
            begin = end;
        }
    }
}

// The part of `cells` that lies inside `test`, or the part outside it.
inline void select(Edges cells, Edges test, bool inside, Cells &out) {
    out.clear();
    cut(cells, test, [&](int begin, int end, bool side) {
        if (side == inside)
            append(out, begin, end);
    });
}

// The member of a non-empty set that is nearest to `cell`.
inline int nearest(const Cells &cells, int cell) {
    int best = cells[0];
    for (size_t i = 0; i < cells.size(); i += 2) {
        const int candidate = std::clamp(cell, cells[i], cells[i + 1] - 1);
        if (std::abs(candidate - cell) < std::abs(best - cell))
            best = candidate;
    }
    return best;
}

} // namespace suffice
