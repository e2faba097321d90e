#include "table.hpp"

#include <climits>

namespace suffice {
namespace {

// A range of places that bars a run of a tree's leaves, numbered in the order of the walk.
struct Bar {
    int feature, begin, end;
    int leaf, leaf_end;
};

struct Walked {
    int leaf, leaf_end, bar, bar_end;
    int top;     // the highest node that the box leaves open
    bool coarse; // whether it stopped at some shared node
};

class Compiler {
  public:
    Compiler(const Ensemble &ensemble, const Box &box) : ensemble_(ensemble), box_(box) {
        for (const Cells &cells : box) {
            const int begin = static_cast<int>(arena_.size());
            arena_.insert(arena_.end(), cells.begin(), cells.end());
            allowed_.push_back({begin, static_cast<int>(arena_.size())});
        }
    }

    std::vector<Gain> gains;
    Table table;

    // The same as `walk`, through as many stages as give few enough leaves.
    template <class Value> Walked sketch(int root, Value value, int most_leaves) {
        for (int stages = 0;; ++stages) {
            const Walked walked = walk(root, value, stages, stages ? most_leaves : INT_MAX);
            if (!walked.coarse)
                return walked;
            gains.resize(walked.leaf), bars_.resize(walked.bar);
            if (walked.leaf_end - walked.leaf > most_leaves)
                return walk(root, value, std::max(stages - 1, 0));
        }
    }

    // Lists the leaves that the box can reach, and the places that bar each. The walk is a loop
    // because a tree can be deeper than the stack. A *stage* ends at the first shared node after a fork.
    // It stops after some of those, and beyond `most` leaves gives up on the rest.
    template <class Value> Walked walk(int root, Value value, int stages = INT_MAX, int most = INT_MAX) {
        Walked walked{static_cast<int>(gains.size()), 0, static_cast<int>(bars_.size()), 0, -1, false};
        bool forked = false;
        for (int index = root;;) {
            const Ensemble::Node &node = ensemble_.nodes[index];
            const bool stops = node.feature >= 0 && ensemble_.is_shared(index) && std::exchange(forked, false) &&
                               (stages-- == 0 || leaves(walked) > most);
            walked.coarse |= stops;
            if (node.feature >= 0 && !stops) {
                const Span span = allowed_[node.feature];
                bool sides[2] = {false, false};
                cut(edges(span), ensemble_.test(node), [&](int, int, bool left) { sides[left] = true; });
                if (sides[0] && sides[1]) {
                    if (walked.top < 0)
                        walked.top = index;
                    forks_.push_back({index, span, static_cast<int>(arena_.size()), leaves(walked), -1, stages});
                    forked = true;
                    enter(node, span, true);
                }
                index = sides[1] ? node.left : node.right;
                continue;
            }
            gains.push_back(value(index));
            for (; !forks_.empty() && forks_.back().middle >= 0; forks_.pop_back())
                leave(forks_.back(), leaves(walked));
            if (forks_.empty())
                break;
            Fork &fork = forks_.back();
            fork.middle = leaves(walked), stages = fork.stages, forked = true;
            enter(ensemble_.nodes[fork.node], fork.span, false);
            index = ensemble_.nodes[fork.node].right;
        }
        walked.leaf_end = static_cast<int>(gains.size());
        walked.bar_end = static_cast<int>(bars_.size());
        return walked;
    }

    void add_tree(const Walked &walked) {
        const int count = walked.leaf_end - walked.leaf, words = (count + 63) / 64;
        const Gain *gain = &gains[walked.leaf];
        order_.resize(count);
        std::iota(order_.begin(), order_.end(), 0);
        std::sort(order_.begin(), order_.end(),
                  [&](int a, int b) { return gain[a] != gain[b] ? gain[a] > gain[b] : a < b; });

        // before_[i] masks the first i leaves of the walk, so any run of them is one exclusive or.
        before_.assign(static_cast<size_t>(count + 1) * words, 0);
        for (int bit = 0; bit < count; ++bit)
            before_[(order_[bit] + 1) * words + bit / 64] = Word{1} << bit % 64;
        for (size_t i = words; i < before_.size(); ++i)
            before_[i] |= before_[i - words];

        Table::Tree tree{table.words, words, static_cast<int>(table.gains.size()), static_cast<int>(table.slots.size()),
                         0};
        add_slots(walked, count, words);
        tree.slot_end = static_cast<int>(table.slots.size());
        for (int bit = 0; bit < count; ++bit) {
            table.gains.push_back(gain[order_[bit]]);
            table.path.push_back(static_cast<int>(table.path_slots.size()));
            for (int slot = tree.slot; slot < tree.slot_end; ++slot)
                if (barred_[(slot - tree.slot) * words + bit / 64] >> bit % 64 & 1)
                    table.path_slots.push_back(slot);
        }
        table.words += words;
        table.wide = table.wide || words > 1;
        table.trees.push_back(tree);
    }

    // Renumbers places as positions, and indexes the slots by feature.
    void finish(const std::vector<Clause> &clauses) {
        const int features = ensemble_.features();
        table.path.push_back(static_cast<int>(table.path_slots.size()));
        table.users.assign(features + 1, 0);
        for (const Table::Slot &slot : table.slots)
            ++table.users[slot.feature];
        std::partial_sum(table.users.begin(), table.users.end(), table.users.begin());
        table.user_slots.resize(table.slots.size());
        for (int slot = static_cast<int>(table.slots.size()); slot-- > 0;)
            table.user_slots[--table.users[table.slots[slot].feature]] = slot;

        Box clause_edges(clauses.empty() ? 0 : features);
        for (const Clause &clause : clauses)
            for (const Literal &literal : clause)
                clause_edges[literal.feature].insert(clause_edges[literal.feature].end(), literal.cells.begin(),
                                                     literal.cells.end());
        std::vector<int> position;
        for (int f = 0; f < features; ++f) {
            const int low = box_[f].front(), high = box_[f].back();
            position.assign(high - low + 1, 0);
            position.front() = position.back() = 1;
            auto each_edge = [&](auto visit) {
                for (int user = table.users[f]; user < table.users[f + 1]; ++user) {
                    const Table::Slot &slot = table.slots[table.user_slots[user]];
                    std::for_each_n(&table.edges[slot.edge], slot.segments + 1, visit);
                }
            };
            each_edge([&](int &edge) { position[edge - low] = 1; });
            if (!clauses.empty() && !clause_edges[f].empty()) {
                table.tied.push_back(f);
                for (int edge : clause_edges[f])
                    position[std::clamp(edge, low, high) - low] = 1;
            }
            table.first.push_back(static_cast<int>(table.start.size()));
            for (int place = low; place <= high; ++place)
                if (position[place - low]) {
                    position[place - low] = static_cast<int>(table.start.size());
                    table.start.push_back(place);
                }
            each_edge([&](int &edge) { edge = position[edge - low]; });
        }
        table.first.push_back(static_cast<int>(table.start.size()));
        for (const Clause &clause : clauses)
            table.clauses.push_back(table.to_positions(clause));
    }

  private:
    struct Span {
        int begin, end;
    };
    struct Fork {
        int node;
        Span span; // what the feature allowed above the node
        int arena, leaf, middle, stages;
    };
    struct Toggle {
        std::uint64_t where; // feature, then place
        int leaf, leaf_end;
    };

    Edges edges(Span span) const { return {arena_.data() + span.begin, arena_.data() + span.end}; }
    int leaves(const Walked &walked) const { return static_cast<int>(gains.size()) - walked.leaf; }

    void enter(const Ensemble::Node &node, Span span, bool left) {
        select(edges(span), ensemble_.test(node), left, side_);
        const int begin = static_cast<int>(arena_.size());
        arena_.insert(arena_.end(), side_.begin(), side_.end());
        allowed_[node.feature] = {begin, static_cast<int>(arena_.size())};
    }

    void leave(const Fork &fork, int leaf_end) {
        const Ensemble::Node &node = ensemble_.nodes[fork.node];
        cut(edges(fork.span), ensemble_.test(node), [&](int begin, int end, bool left) {
            bars_.push_back({node.feature, begin, end, left ? fork.middle : fork.leaf, left ? leaf_end : fork.middle});
        });
        allowed_[node.feature] = fork.span;
        arena_.resize(fork.arena);
    }

    // The bars on one leaf never overlap, so sweeping their edges and toggling gives each mask.
    void add_slots(const Walked &walked, int count, int words) {
        toggles_.clear();
        for (int i = walked.bar; i < walked.bar_end; ++i)
            for (int place : {bars_[i].begin, bars_[i].end})
                toggles_.push_back({std::uint64_t(bars_[i].feature) << 32 | place, bars_[i].leaf, bars_[i].leaf_end});
        std::sort(toggles_.begin(), toggles_.end(), [](const Toggle &a, const Toggle &b) { return a.where < b.where; });
        barred_.clear();
        for (auto toggle = toggles_.begin(); toggle != toggles_.end();) {
            const int feature = static_cast<int>(toggle->where >> 32);
            Table::Slot slot{feature, static_cast<int>(table.trees.size()), static_cast<int>(table.edges.size()), 0,
                             static_cast<int>(table.masks.size())};
            mask_.assign(&before_[count * words], &before_[count * words] + words);
            barred_.resize(barred_.size() + words);
            Word *barred = &barred_[barred_.size() - words];
            for (int place = box_[feature].front();;) {
                const std::uint64_t here = std::uint64_t(feature) << 32 | place;
                for (; toggle != toggles_.end() && toggle->where == here; ++toggle)
                    for (int w = 0; w < words; ++w) {
                        const Word run = before_[toggle->leaf * words + w] ^ before_[toggle->leaf_end * words + w];
                        mask_[w] ^= run;
                        barred[w] |= run;
                    }
                table.edges.push_back(place);
                if (place == box_[feature].back())
                    break;
                table.masks.insert(table.masks.end(), mask_.begin(), mask_.end());
                ++slot.segments;
                const bool more = toggle != toggles_.end() && static_cast<int>(toggle->where >> 32) == feature;
                place = more ? static_cast<int>(toggle->where & 0xffffffff) : box_[feature].back();
            }
            table.slots.push_back(slot);
        }
    }

    const Ensemble &ensemble_;
    const Box &box_;
    std::vector<int> arena_, side_, order_;
    std::vector<Span> allowed_;
    std::vector<Fork> forks_;
    std::vector<Bar> bars_;
    std::vector<Toggle> toggles_;
    std::vector<Word> before_, barred_, mask_;
};

} // namespace

Compiled compile(const Ensemble &ensemble, const std::vector<Clause> &clauses, const Box &box, const Contest &contest,
                 bool all_trees, size_t budget, const std::function<void()> &poll,
                 const std::function<bool(const std::vector<Gain> &)> &viable) {
    Compiler compiler(ensemble, box);
    compiler.table.all_trees = all_trees;
    std::vector<Walked> open;
    size_t cost = 0;
    std::vector<Gain> slacks;
    const bool blended = !ensemble.blends.empty() && !contest.others.empty();
    const int duels = blended ? ensemble.parts() : static_cast<int>(contest.others.size());
    for (int duel = 0; duel < duels + (all_trees && !blended); ++duel) {
        const int other = duel < duels ? contest.others[blended ? 0 : duel] : -1, part = blended ? duel : 0;
        const int begin = static_cast<int>(open.size());
        Gain need = other < 0 ? 0 : ensemble.need(part, contest.label, other), bound = 0;
        for (const Ensemble::Tree &tree : ensemble.trees) {
            if (other >= 0 &&
                (tree.part != part || !(ensemble.feeds(tree, contest.label) || ensemble.feeds(tree, other))))
                continue;
            auto gain = [&](int node) { return other < 0 ? 0 : ensemble.gain(tree, node, contest.label, other); };
            const Walked walked = mask_cost(tree.leaves) <= budget
                                      ? compiler.walk(tree.root, gain)
                                      : compiler.sketch(tree.root, gain, static_cast<int>(8 * std::sqrt(budget)));
            compiler.table.coarse |= walked.coarse;
            const size_t count = walked.leaf_end - walked.leaf;
            if (count == 1) {
                need -= compiler.gains.back();
                continue;
            }
            bound += *std::max_element(compiler.gains.begin() + walked.leaf, compiler.gains.end());
            cost += mask_cost(count);
            open.push_back(walked);
            if (count > 64)
                poll();
        }
        if (bound < need && !blended)
            return {};
        slacks.push_back(bound - need);
        compiler.table.duels.push_back({begin, static_cast<int>(open.size()), need});
    }
    if (blended && viable && !viable(slacks))
        return {};
    if (cost > budget) {
        auto smaller = [](const Walked &a, const Walked &b) { return a.leaf_end - a.leaf < b.leaf_end - b.leaf; };
        return {std::nullopt, std::max_element(open.begin(), open.end(), smaller)->top};
    }
    for (const Walked &walked : open)
        compiler.add_tree(walked);
    compiler.finish(clauses);
    return {std::move(compiler.table)};
}

int Table::position(int feature, int place) const {
    const auto from = start.begin() + first[feature], to = start.begin() + first[feature + 1] - 1;
    return static_cast<int>(std::upper_bound(from + 1, to, place) - start.begin()) - 1;
}

void Table::to_positions(int feature, const Cells &places, Cells &out) const {
    out.clear();
    const int low = start[first[feature]], high = start[first[feature + 1] - 1];
    for (size_t i = 0; i < places.size(); i += 2)
        if (places[i] < high && places[i + 1] > low)
            append(out, position(feature, places[i]), position(feature, places[i + 1] - 1) + 1);
}

Clause Table::to_positions(const Clause &clause) const {
    Clause out;
    for (const Literal &literal : clause) {
        out.push_back({literal.feature, {}});
        to_positions(literal.feature, literal.cells, out.back().cells);
    }
    return out;
}

size_t Table::bytes() const {
    return (masks.size() + gains.size()) * sizeof(Word) + slots.size() * sizeof(Slot) +
           (edges.size() + path.size() + path_slots.size() + start.size()) * sizeof(int);
}

} // namespace suffice
