// A sum of trees over cells, with the library's own arithmetic and bounds on its rounding.
#pragma once

#include "axis.hpp"

#include <cstdint>

namespace suffice {

// A sum of leaves in fixed point, so that the search itself never rounds.
using Gain = std::int64_t;

// How the library turns leaves into a class: each class's score starts at its base, takes the
// leaves in tree order, and is divided; the first greatest wins. Scores within `band` of each other
// may be reordered by what follows (a sigmoid or softmax), so there the library itself is asked.
struct Arithmetic {
    std::vector<double> base;
    bool single = false; // sums are float32
    double divisor = 1;
    double band = 0;
};

enum class Outcome { loses, close, wins };

class Ensemble {
  public:
    struct Node {
        int feature;     // negative for a leaf
        int left, right; // left is taken when the cell is in the node's test
        int test, test_end;
        // The test again, if it is one range: `length` places from `from`, which may wrap round. Else no length.
        unsigned from = 0, length = 0;
    };
    struct Tree {
        int root;
        int output; // the first class that its leaves add to
        int leaves = 0;
    };

    // Tests come as ranges of cells, in rising order; empty and touching ranges are allowed.
    // Throws std::invalid_argument unless the arrays describe trees.
    Ensemble(std::vector<Axis> axes, std::vector<Node> nodes, const std::vector<int> &tests, std::vector<Tree> trees,
             std::vector<double> values, int width, Arithmetic arithmetic);

    std::vector<Axis> axes;
    std::vector<Node> nodes;
    std::vector<Tree> trees;
    std::vector<double> importance; // how far each feature's splits move the scores

    int features() const { return static_cast<int>(axes.size()); }
    int classes() const { return static_cast<int>(arithmetic_.base.size()); }
    Edges test(const Node &node) const { return {tests_.data() + node.test, tests_.data() + node.test_end}; }
    bool feeds(const Tree &tree, int label) const { return label >= tree.output && label < tree.output + width_; }
    int child(const Node &node, int place) const {
        const bool left = node.length ? place - node.from < node.length : contains(test(node), place);
        return node.right ^ ((node.left ^ node.right) & -int{left});
    }
    // False only if no split above a node is on the feature.
    bool may_pass(int node, int feature) const { return above_[node] >> feature % 64 & 1; }

    // What a node adds to one class's score beyond another's. For a split, that is the mean of its sides.
    double lead(const Tree &tree, int node, int label, int other) const {
        return value(tree, node, label) - value(tree, node, other);
    }
    double head_start(int label, int other) const { return arithmetic_.base[label] - arithmetic_.base[other]; }

    void score(const std::vector<int> &places, std::vector<double> &scores) const;
    Outcome compare(const std::vector<double> &scores, int label, int other) const;
    int winner(const std::vector<double> &scores) const; // negative when only the library can say

    // `label` can beat `other` only where the gains of the leaves reached add up to the need.
    Gain gain(const Tree &tree, int leaf, int label, int other) const;
    Gain need(int label, int other) const;

  private:
    std::vector<int> preorder(Tree &tree, std::vector<char> &seen) const;
    void arrange(const std::vector<int> &tests, const std::vector<double> &pull);
    void bound_rounding(const std::vector<std::vector<int>> &members);
    double value(const Tree &tree, int leaf, int label) const {
        return feeds(tree, label) ? values_[static_cast<size_t>(leaf) * width_ + label - tree.output] : 0;
    }

    std::vector<int> tests_;
    std::vector<std::uint64_t> above_;
    std::vector<double> values_;
    int width_;
    Arithmetic arithmetic_;
    double scale_ = 1;          // fixed-point units in one unit of score
    std::vector<double> error_; // how far each class's computed score can be from its exact sum
    bool exact_votes_ = false;  // sums of round leaves are exact, so their ties need no margin
};

} // namespace suffice
