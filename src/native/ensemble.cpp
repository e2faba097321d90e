#include "ensemble.hpp"

#include <limits>
#include <stdexcept>

namespace suffice {
namespace {

constexpr double vote_grid = 1 << 16, most_paths = 1 << 24;

void require(bool condition, const char *fault) {
    if (!condition)
        throw std::invalid_argument(fault);
}

bool is_round(double value) { return std::floor(value * vote_grid) == value * vote_grid; }

// Whether the nearest round sum above a value still exceeds it once both are divided.
bool stays_below(double value, double divisor) {
    return value / divisor < std::ceil(value * vote_grid) / vote_grid / divisor;
}

} // namespace

Ensemble::Ensemble(std::vector<Axis> axes_in, std::vector<Node> nodes_in, const std::vector<int> &tests,
                   std::vector<Tree> trees_in, std::vector<double> values, int width,
                   const std::vector<Arithmetic> &parts_in, std::vector<Blend> blends_in)
    : axes(std::move(axes_in)), nodes(std::move(nodes_in)), trees(std::move(trees_in)), importance(axes.size()),
      blends(std::move(blends_in)), above_(nodes.size()), values_(std::move(values)), width_(width) {
    for (const Arithmetic &part : parts_in) {
        parts_.push_back({part, 1, {}, false});
        require(part.divisor >= 1 && part.divisor < 1e15 && part.band >= 0 && part.base.size() == parts_[0].base.size(),
                "the arithmetic is invalid");
    }
    require(blends.empty() ? parts() == 1 : parts() > 0 && blends.size() == 2 && classes() == 2,
            "the parts do not fit");
    for (const Blend &blend : blends)
        require(blend.units >= 0 && blend.units == blends[0].units && blend.members() == blend.units + parts(),
                "each member needs one link");
    require(width_ >= 1 && width_ <= classes() && values_.size() == nodes.size() * width_,
            "the leaves have the wrong shape");
    for (const Axis &axis : axes)
        require(axis.size() >= 2 && axis.high.size() == axis.low.size(), "a feature has too few cells");
    for (const Node &node : nodes) {
        require(node.feature < features(), "a split names a column that the model lacks");
        require(node.test >= 0 && node.test <= node.test_end && node.test_end <= static_cast<int>(tests.size()) &&
                    (node.test_end - node.test) % 2 == 0,
                "a split's test is out of range");
        for (int i = node.test; i < node.test_end; ++i)
            require(node.feature >= 0 && tests[i] >= (i > node.test ? tests[i - 1] : 0) &&
                        tests[i] <= axes[node.feature].size(),
                    "a split's cells are out of range");
    }

    // A split's pull is the gap between the means of its sides, weighted by its share of the tree.
    std::vector<char> seen(nodes.size());
    std::vector<double> share(nodes.size()), pull(nodes.size()), paths(nodes.size(), 1);
    shared_.resize(nodes.size());
    std::vector<std::vector<int>> members;
    for (Tree &tree : trees) {
        require(tree.output >= 0 && tree.output <= classes() - width_, "a tree names a class that the model lacks");
        require(tree.part >= 0 && tree.part < parts(), "a tree names a part that the model lacks");
        members.push_back(preorder(tree, seen));
        share[tree.root] = divisor(0) / divisor(tree.part);
        for (int index : members.back())
            if (const Node &node = nodes[index]; node.feature >= 0)
                for (int side : {node.left, node.right}) {
                    share[side] += share[index] / 2;
                    above_[side] |= above_[index] | std::uint64_t{1} << node.feature % 64;
                }
        for (auto index = members.back().rbegin(); index != members.back().rend(); ++index) {
            const Node &node = nodes[*index];
            if (node.feature >= 0)
                paths[*index] = std::min(paths[node.left] + paths[node.right], most_paths);
            for (size_t k = 0, step = width_; k < step; ++k) {
                if (node.feature < 0) {
                    require(std::isfinite(values_[*index * step + k]), "a leaf is not a finite number");
                    continue;
                }
                const double left = values_[node.left * step + k], right = values_[node.right * step + k];
                values_[*index * step + k] = left / 2 + right / 2;
                pull[*index] = (left - right) * share[*index];
                importance[node.feature] += std::abs(pull[*index]);
            }
        }
        tree.leaves = static_cast<size_t>(paths[tree.root]);
    }
    if (std::count(shared_.begin(), shared_.end(), 1))
        bound_subtrees(members);
    for (int part = 0; part < parts(); ++part)
        bound_rounding(part, members);
    arrange(tests, pull);
}

// A tree's nodes, each before its children, and the left ones first.
std::vector<int> Ensemble::preorder(const Tree &tree, std::vector<char> &state) {
    enum : char { unseen, entered, left, elsewhere };
    std::vector<int> order, stack;
    auto visit = [&](int index) {
        require(index >= 0 && index < static_cast<int>(nodes.size()), "its nodes do not form trees");
        stack.push_back(index);
    };
    for (visit(tree.root); !stack.empty();) {
        const int index = stack.back();
        stack.pop_back();
        if (index < 0) {
            state[~index] = left;
            order.push_back(~index);
        } else if (state[index] == left) {
            shared_[index] = 1;
        } else {
            require(state[index] == unseen, "its nodes do not form trees");
            state[index] = entered;
            stack.push_back(~index);
            if (nodes[index].feature >= 0)
                visit(nodes[index].left), visit(nodes[index].right);
        }
    }
    for (int index : order)
        state[index] = elsewhere;
    std::reverse(order.begin(), order.end());
    return order;
}

void Ensemble::bound_subtrees(const std::vector<std::vector<int>> &members) {
    least_ = most_ = values_;
    for (const std::vector<int> &own : members)
        for (auto index = own.rbegin(); index != own.rend(); ++index)
            for (size_t k = 0, step = width_; k < step && nodes[*index].feature >= 0; ++k) {
                const size_t left = nodes[*index].left * step + k, right = nodes[*index].right * step + k;
                least_[*index * step + k] = std::min(least_[left], least_[right]);
                most_[*index * step + k] = std::max(most_[left], most_[right]);
            }
}

// Categories are sorted by their effect on the score. A number's missing cell goes between the
// cells whose way it most often shares, which makes it free where it always follows one of them.
void Ensemble::arrange(const std::vector<int> &tests, const std::vector<double> &pull) {
    std::vector<std::vector<double>> steps(axes.size());
    for (size_t f = 0; f < axes.size(); ++f)
        steps[f].resize(axes[f].size() + 1);
    Cells cells, places;
    auto read = [&](const Node &node) {
        cells.clear();
        for (int i = node.test; i < node.test_end; i += 2)
            append(cells, tests[i], tests[i + 1]);
    };
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Node &node = nodes[index];
        if (node.feature < 0)
            continue;
        read(node);
        const Axis &axis = axes[node.feature];
        std::vector<double> &step = steps[node.feature];
        const bool missing_left = contains(cells, axis.missing_cell());
        const int all[] = {0, axis.size() - (axis.kind != Axis::choice)};
        cut({all, all + 2}, cells, [&](int begin, int end, bool left) {
            if (axis.kind == Axis::choice && left)
                step[begin] += pull[index], step[end] -= pull[index];
            else if (axis.kind != Axis::choice && left == missing_left)
                step[begin] += 1, step[end + 1] -= 1;
        });
    }
    for (size_t f = 0; f < axes.size(); ++f) {
        std::vector<double> &merit = steps[f];
        std::partial_sum(merit.begin(), merit.end(), merit.begin());
        std::vector<int> order(axes[f].size());
        std::iota(order.begin(), order.end(), 0);
        if (axes[f].kind == Axis::choice) {
            std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return merit[a] < merit[b]; });
        } else {
            const auto gap = std::max_element(merit.begin(), merit.end() - 1) - merit.begin();
            std::rotate(order.begin() + gap, order.end() - 1, order.end());
        }
        axes[f].arrange(std::move(order));
    }
    for (Node &node : nodes) {
        if (node.feature < 0)
            continue;
        read(node);
        axes[node.feature].to_places(cells, places);
        node.test = static_cast<int>(tests_.size());
        tests_.insert(tests_.end(), places.begin(), places.end());
        node.test_end = static_cast<int>(tests_.size());
        if (places.size() == 2)
            node.from = places[0], node.length = places[1] - places[0];
        else if (places.size() == 4 && places[0] == 0 && places[3] == axes[node.feature].size())
            node.from = places[2], node.length = places[1] - places[2];
    }
}

// Each addition is off by at most half a unit in the last place of the greatest partial sum.
void Ensemble::bound_rounding(int number, const std::vector<std::vector<int>> &members) {
    Part &part = parts_[number];
    const int digits = part.single ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
    double total = part.band;
    int odd_bases = 0;
    part.exact_votes = !part.single && part.band == 0;
    for (int label = 0; label < classes(); ++label) {
        const double base = part.base[label];
        double least = base, most = base, error = 0;
        total += std::abs(base);
        for (size_t t = 0; t < trees.size(); ++t) {
            if (trees[t].part != number || !feeds(trees[t], label))
                continue;
            double low = HUGE_VAL, high = -HUGE_VAL;
            for (int index : members[t])
                if (nodes[index].feature < 0) {
                    low = std::min(low, value(values_, trees[t], index, label));
                    high = std::max(high, value(values_, trees[t], index, label));
                }
            least += low, most += high;
            total += std::max(-low, high);
            require(total < 1e36, "its scores are too large to add up");
            const double reach = (std::max(-least, most) + error) * (1 + 1e-9) + 1e-37;
            error += std::ldexp(1, std::ilogb(reach) - digits);
            part.exact_votes = part.exact_votes && is_round(base);
        }
        // The division can merge scores that differ in their last places.
        part.error.push_back(error + std::ldexp(std::max(-least, most), -50));
        if (!is_round(base)) { // as a threshold's is. The division may tie it only with sums that a tie treats alike
            ++odd_bases;
            part.exact_votes = part.exact_votes && (label == classes() - 1 || stays_below(base, part.divisor)) &&
                               (label == 0 || stays_below(-base, part.divisor));
        }
    }
    require(total < 1e36, "its scores are too large to add up");
    part.scale = std::ldexp(1, 50 - std::ilogb(total + 1));
    part.exact_votes = part.exact_votes && total < 1e9 && odd_bases <= 1;
}

void Ensemble::score(const std::vector<int> &places, std::vector<double> &scores) const {
    if (!blends.empty())
        return score_voters(places, scores);
    const Part &part = parts_[0];
    scores = part.base;
    for (const Tree &tree : trees) {
        const double *own = &values_[static_cast<size_t>(leaf(tree, places)) * width_];
        for (int k = 0; k < width_; ++k) {
            double &sum = scores[tree.output + k];
            sum = part.single ? static_cast<float>(sum) + static_cast<float>(own[k]) : sum + own[k];
        }
    }
    if (part.divisor != 1)
        for (double &sum : scores)
            sum /= part.divisor;
}

void Ensemble::score_voters(const std::vector<int> &places, std::vector<double> &scores) const {
    std::vector<Gain> sums(2 * parts_.size());
    for (const Tree &tree : trees) {
        const int index = leaf(tree, places);
        sums[tree.part] += gain(tree, index, 0, 1);
        sums[parts() + tree.part] += gain(tree, index, 1, 0);
    }
    scores.clear();
    for (int label : {0, 1})
        for (int part = 0; part < parts(); ++part)
            scores.push_back(static_cast<double>(sums[scores.size()] - need(part, label, 1 - label)) * grain(part));
}

bool Ensemble::may_win(const std::vector<double> &scores, int label) const {
    return has_units() || blends[label].spare(&scores[label * parts()]) >= 0;
}

Outcome Ensemble::compare(const std::vector<double> &scores, int label, int other) const {
    if (!blends.empty())
        return !may_win(scores, label) ? Outcome::loses : may_win(scores, other) ? Outcome::close : Outcome::wins;
    const Part &part = parts_[0];
    const double lead = scores[label] - scores[other];
    // With two classes one score may be an estimated cut, so only the library can break that tie.
    if (lead == 0 && (part.band == 0 || classes() > 2))
        return label < other ? Outcome::wins : Outcome::loses;
    if (std::abs(lead) <= part.band)
        return Outcome::close;
    return lead > 0 ? Outcome::wins : Outcome::loses;
}

int Ensemble::winner(const std::vector<double> &scores) const {
    if (!blends.empty())
        return may_win(scores, 0) == may_win(scores, 1) ? -1 : may_win(scores, 1);
    const int best = static_cast<int>(std::max_element(scores.begin(), scores.end()) - scores.begin());
    for (int other = 0; other < classes(); ++other)
        if (other != best && compare(scores, best, other) != Outcome::wins)
            return -1;
    return best;
}

// Forests tie exactly and often, and a margin round the cut would make the search visit every tie.
// So where sums of round leaves are exact, the margin is carried by the other leaves instead.
Gain Ensemble::gain(const Tree &tree, int node, int label, int other) const {
    const Part &part = parts_[tree.part];
    const bool inner = nodes[node].feature >= 0;
    const double ours = value(inner ? most_ : values_, tree, node, label);
    const double theirs = value(inner ? least_ : values_, tree, node, other);
    double gain = std::ceil(ours * part.scale) - std::floor(theirs * part.scale);
    if (part.exact_votes && (inner || !is_round(ours) || !is_round(theirs)))
        gain += std::ceil((part.error[label] + part.error[other]) * part.scale) + 2;
    return static_cast<Gain>(gain);
}

Gain Ensemble::need(int number, int label, int other) const {
    const Part &part = parts_[number];
    const double ours = part.base[label] * part.scale, theirs = part.base[other] * part.scale;
    if (part.exact_votes)
        return static_cast<Gain>(label < other ? std::ceil(theirs) - std::floor(ours)
                                               : std::floor(theirs) - std::ceil(ours) + 1);
    const double margin = part.error[label] + part.error[other] + part.band * part.divisor;
    return static_cast<Gain>(std::floor(theirs) - std::ceil(ours) - std::ceil(margin * part.scale)) - 2;
}

} // namespace suffice
