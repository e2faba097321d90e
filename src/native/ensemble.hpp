// A sum of trees over cells, with the library's own arithmetic and bounds on its rounding.
#pragma once

#include "axis.hpp"
#include "blend.hpp"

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
        int output;        // the first class that its leaves add to
        int part;          // whose sums those are
        size_t leaves = 0; // each counted once for each path to it, up to a cap
    };

    // Splits of one tree may share a child, so that few nodes stand for very many paths.
    // Tests come as ranges of cells, in rising order; empty and touching ranges are allowed.
    // Throws std::invalid_argument unless the arrays describe trees.
    Ensemble(std::vector<Axis> axes, std::vector<Node> nodes, const std::vector<int> &tests, std::vector<Tree> trees,
             std::vector<double> values, int width, const std::vector<Arithmetic> &parts, std::vector<Blend> blends);

    std::vector<Axis> axes;
    std::vector<Node> nodes;
    std::vector<Tree> trees;
    std::vector<double> importance; // how far each feature's splits move the scores
    // None where the sums of the one part decide. Otherwise each part is a voter, and each of two classes has a blend.
    const std::vector<Blend> blends;

    int features() const { return static_cast<int>(axes.size()); }
    int classes() const { return static_cast<int>(parts_[0].base.size()); }
    int parts() const { return static_cast<int>(parts_.size()); }
    // If so, its class varies inside a cell, and only the caller can judge a point.
    bool has_units() const { return !blends.empty() && blends[0].units; }
    Edges test(const Node &node) const { return {tests_.data() + node.test, tests_.data() + node.test_end}; }
    bool feeds(const Tree &tree, int label) const { return label >= tree.output && label < tree.output + width_; }
    int child(const Node &node, int place) const {
        const bool left = node.length ? place - node.from < node.length : contains(test(node), place);
        return node.right ^ ((node.left ^ node.right) & -int{left});
    }
    bool is_shared(int node) const { return shared_[node]; }
    // False only if no split above a node is on the feature.
    bool may_pass(int node, int feature) const { return above_[node] >> feature % 64 & 1; }

    // What a node adds to one class's score beyond another's. For a split, that is the mean of its sides.
    double lead(const Tree &tree, int node, int label, int other) const {
        return value(values_, tree, node, label) - value(values_, tree, node, other);
    }
    double head_start(int part, int label, int other) const {
        return parts_[part].base[label] - parts_[part].base[other];
    }
    double divisor(int part) const { return parts_[part].divisor; }
    int leaf(const Tree &tree, const std::vector<int> &places) const {
        int index = tree.root;
        for (const Node *node; (node = &nodes[index])->feature >= 0;)
            index = child(*node, places[node->feature]);
        return index;
    }

    // For a blend, the scores are the most by which each voter can put the first class ahead, and then the second.
    void score(const std::vector<int> &places, std::vector<double> &scores) const;
    Outcome compare(const std::vector<double> &scores, int label, int other) const;
    int winner(const std::vector<double> &scores) const; // negative when only the library can say

    // `label` can beat `other` only where the gains of the leaves reached add up to the need.
    // A shared node's is no less than that of any leaf below it.
    Gain gain(const Tree &tree, int node, int label, int other) const;
    Gain need(int part, int label, int other) const;
    // What one gain beyond the need adds to a lead, which it never falls short of.
    double grain(int part) const { return 1 / (parts_[part].scale * parts_[part].divisor); }

  private:
    struct Part : Arithmetic {
        double scale = 1;          // fixed-point units in one unit of score
        std::vector<double> error; // how far each class's computed score can be from its exact sum
        bool exact_votes = false;  // sums of round leaves are exact, so their ties need no margin
    };

    std::vector<int> preorder(const Tree &tree, std::vector<char> &state);
    void bound_subtrees(const std::vector<std::vector<int>> &members);
    void arrange(const std::vector<int> &tests, const std::vector<double> &pull);
    void bound_rounding(int number, const std::vector<std::vector<int>> &members);
    void score_voters(const std::vector<int> &places, std::vector<double> &scores) const;
    bool may_win(const std::vector<double> &scores, int label) const;
    double value(const std::vector<double> &values, const Tree &tree, int node, int label) const {
        return feeds(tree, label) ? values[static_cast<size_t>(node) * width_ + label - tree.output] : 0;
    }

    std::vector<int> tests_;
    std::vector<std::uint64_t> above_;
    std::vector<double> values_;
    std::vector<char> shared_;
    std::vector<double> least_, most_; // of the values below each node, if any is shared
    int width_;
    std::vector<Part> parts_;
};

} // namespace suffice
