#include "prover.hpp"

#include "bits.hpp"

#include <numeric>
#include <stdexcept>

namespace suffice {
namespace {

enum Step { split_step, clause_step, bound_step, replay_step };

constexpr Gain most_moved = Gain{1} << 38, far = Gain{1} << 60;

// A box is swept again while a sweep takes a twelfth of its slack, up to so many times.
constexpr int patience = 12, most_sweeps = 40;

// Sweeps after a box is closed leave room to round its moves, which shortens the proof.
constexpr int spare_sweeps = 2;

void require(bool condition) {
    if (!condition)
        throw std::invalid_argument("the layout does not fit together");
}

template <class T> int count(const std::vector<T> &items) { return static_cast<int>(items.size()); }

// Where each of `groups` groups starts in a rising list of their numbers.
std::vector<int> starts(const std::vector<int> &numbers, int groups, bool may_be_empty = false) {
    require(std::is_sorted(numbers.begin(), numbers.end()) &&
            (numbers.empty() || (numbers.front() >= 0 && numbers.back() < groups)));
    std::vector<int> out(groups + 1);
    for (int number : numbers)
        ++out[number + 1];
    require(may_be_empty || std::count(out.begin(), out.end(), 0) == 1);
    std::partial_sum(out.begin(), out.end(), out.begin());
    return out;
}

int groups_in(const std::vector<int> &numbers) {
    require(numbers.empty() || (numbers.back() >= 0 && numbers.back() < count(numbers)));
    return numbers.empty() ? 0 : numbers.back() + 1;
}

class Prover {
  public:
    explicit Prover(const Layout &layout);
    Attempt run(size_t most_words, const std::function<bool(const Cells &)> &replay, const std::function<void()> &poll);

  private:
    struct Frame {
        std::vector<char> open;  // for each cell
        std::vector<Gain> moved; // for each of the layout's pieces
        std::vector<int> leaves;
        int feature; // the last one split
    };
    // What follows is the layout again, with only what the box in hand can reach.
    struct Part {
        int from, to;           // its blocks of its feature
        int piece, piece_end;   // the layout's pieces that it joins
        Gain moved, best, kept; // its move, its best leaf without that, and its move as written
    };
    struct Range {
        int side, from, to;
    };
    struct Link {
        int tree, leaf, leaves, member, side, side_end, range, range_end, part, part_end;
    };
    struct Feature {
        std::vector<Link> links;
        std::vector<int> ranks; // where each block starts: a run of open cells that no part divides
        Gain term;
    };

    int feature_of(int cell) const {
        return static_cast<int>(std::upper_bound(in_.first.begin(), in_.first.end(), cell) - in_.first.begin()) - 1;
    }
    int width(int feature) const { return rank_[in_.first[feature + 1]] - rank_[in_.first[feature]]; }
    int overlap(const Literal &literal) const;
    void read_clauses();
    void rank_cells();
    bool propagate();
    void focus();
    void add_link(int link, int tree, int leaf, int leaves, const int *live);
    void charge(const Link &link, Gain Part::*amount);
    Gain evaluate(int shift);
    void update(Feature &feature);
    void sweep();
    bool tighten(const std::function<void()> &poll);
    bool write_bound();
    bool choose(int &feature, Cells &cells);
    void write_split(int feature, const Cells &cells);
    void keep(Frame &frame, int feature, const Cells &cells, bool inside) const;
    Cells box() const;

    const Layout &in_;
    const int trees_, links_, sides_;
    std::vector<int> tree_leaf_, tree_link_, link_piece_, link_feature_, side_range_, leaf_path_, link_at_, side_at_;
    std::vector<std::pair<int, Clause>> clauses_;
    std::vector<Gain> words_;

    Frame frame_;
    std::vector<int> rank_, before_, local_, used_, mark_, members_;
    std::vector<char> alive_;
    std::vector<Feature> features_;
    std::vector<Part> parts_;
    std::vector<Range> ranges_;
    std::vector<int> live_start_;
    std::vector<Gain> values_, best_, charges_, scratch_, totals_;
    Gain bound_ = 0;
};

Prover::Prover(const Layout &layout)
    : in_(layout), trees_(groups_in(in_.leaf_tree)), links_(count(in_.link_tree)), sides_(groups_in(in_.range_side)) {
    const int cells = count(in_.cells), pieces = count(in_.piece_link), leaves = count(in_.gains);
    require(in_.first.size() > 1 && in_.first.front() == 0 && in_.first.back() == cells &&
            std::adjacent_find(in_.first.begin(), in_.first.end(), std::greater_equal<>()) == in_.first.end());
    require(count(in_.leaf_tree) == leaves && in_.path_leaf.size() == in_.path_side.size() &&
            in_.range_from.size() == in_.range_side.size() && in_.range_to.size() == in_.range_side.size() &&
            count(in_.piece_low) == pieces && count(in_.piece_high) == pieces);
    for (Gain gain : in_.gains)
        require(gain > -most_moved && gain < most_moved);
    require(in_.need > -far && in_.need < far);
    tree_leaf_ = starts(in_.leaf_tree, trees_);
    tree_link_ = starts(in_.link_tree, trees_, true);
    link_piece_ = starts(in_.piece_link, links_);
    side_range_ = starts(in_.range_side, sides_);
    leaf_path_ = starts(in_.path_leaf, leaves, true);
    for (int link = 0; link < links_; ++link) {
        int cell = in_.piece_low[link_piece_[link]];
        require(cell >= 0 && cell < cells && in_.first[feature_of(cell)] == cell);
        link_feature_.push_back(feature_of(cell));
        for (int p = link_piece_[link]; p < link_piece_[link + 1]; cell = in_.piece_high[p++])
            require(in_.piece_low[p] == cell && in_.piece_high[p] > cell);
        require(cell == in_.first[link_feature_[link] + 1]);
        const int tree = in_.link_tree[link];
        link_at_.push_back(count(side_at_) - tree_leaf_[tree]);
        side_at_.resize(side_at_.size() + tree_leaf_[tree + 1] - tree_leaf_[tree], sides_); // no side: every piece
    }
    auto link_of = [&](int side) { return in_.piece_link[in_.range_from[side_range_[side]]]; };
    for (int r = 0; r < count(in_.range_side); ++r) {
        require(in_.range_from[r] >= 0 && in_.range_from[r] < in_.range_to[r] && in_.range_to[r] <= pieces);
        const int link = link_of(in_.range_side[r]);
        require(in_.piece_link[in_.range_from[r]] == link && in_.piece_link[in_.range_to[r] - 1] == link);
    }
    for (int i = 0; i < count(in_.path_leaf); ++i) {
        const int leaf = in_.path_leaf[i], side = in_.path_side[i];
        require(side >= 0 && side < sides_ && in_.link_tree[link_of(side)] == in_.leaf_tree[leaf]);
        side_at_[link_at_[link_of(side)] + leaf] = side;
    }
    frame_ = {std::vector<char>(cells, 1), std::vector<Gain>(pieces), std::vector<int>(leaves), 0};
    std::iota(frame_.leaves.begin(), frame_.leaves.end(), 0);
    features_.resize(in_.first.size() - 1);
    local_.assign(sides_ + 1, -1);
    rank_cells();
    read_clauses();
}

// Leaves out the clauses that the whole box meets.
void Prover::read_clauses() {
    Cells own;
    for (int number = 0; number < count(in_.clauses); ++number) {
        const Cells &edges = in_.clauses[number];
        require(edges.size() % 2 == 0 && std::is_sorted(edges.begin(), edges.end()));
        auto at = [&](int cell) {
            return static_cast<int>(std::lower_bound(in_.cells.begin(), in_.cells.end(), cell) - in_.cells.begin());
        };
        own.clear();
        for (size_t i = 0; i < edges.size(); i += 2)
            append(own, at(edges[i]), at(edges[i + 1]));
        Clause clause;
        cut(own, in_.first, [&](int begin, int end, bool) {
            if (clause.empty() || clause.back().feature != feature_of(begin))
                clause.push_back({feature_of(begin), {}});
            append(clause.back().cells, begin, end);
        });
        auto certain = [&](const Literal &literal) { return overlap(literal) == width(literal.feature); };
        if (std::none_of(clause.begin(), clause.end(), certain))
            clauses_.emplace_back(number, std::move(clause));
    }
}

void Prover::rank_cells() {
    rank_.resize(frame_.open.size() + 1);
    for (size_t cell = 0; cell < frame_.open.size(); ++cell)
        rank_[cell + 1] = rank_[cell] + frame_.open[cell];
}

int Prover::overlap(const Literal &literal) const {
    int total = 0;
    for (size_t i = 0; i < literal.cells.size(); i += 2)
        total += rank_[literal.cells[i + 1]] - rank_[literal.cells[i]];
    return total;
}

void Prover::keep(Frame &frame, int feature, const Cells &cells, bool inside) const {
    cut(Cells{in_.first[feature], in_.first[feature + 1]}, cells, [&](int begin, int end, bool side) {
        if (side != inside)
            std::fill(frame.open.begin() + begin, frame.open.begin() + end, 0);
    });
}

void Prover::write_split(int feature, const Cells &cells) {
    words_.insert(words_.end(), {split_step, feature, count(cells)});
    for (size_t i = 0; i < cells.size(); i += 2)
        words_.insert(words_.end(), {in_.cells[cells[i]], in_.cells[cells[i + 1] - 1] + 1});
}

// Splits off what each clause rules out. False when one closes the whole box.
bool Prover::propagate() {
    rank_cells();
    Cells barred;
    for (bool changed = true; changed;) {
        changed = false;
        for (const auto &[number, clause] : clauses_) {
            const Literal *only = nullptr;
            int possible = 0;
            for (const Literal &literal : clause)
                if (overlap(literal) > 0)
                    only = &literal, ++possible;
            if (possible > 1 || (only && overlap(*only) == width(only->feature)))
                continue;
            if (only) {
                select(Cells{in_.first[only->feature], in_.first[only->feature + 1]}, only->cells, false, barred);
                write_split(only->feature, barred);
            }
            words_.insert(words_.end(), {clause_step, number});
            if (!only)
                return false;
            keep(frame_, only->feature, only->cells, true);
            rank_cells();
            changed = true;
        }
    }
    return true;
}

// Lays out what the box can still reach.
void Prover::focus() {
    before_.resize(in_.piece_link.size() + 1);
    for (size_t p = 0; p < in_.piece_link.size(); ++p)
        before_[p + 1] = before_[p] + (rank_[in_.piece_low[p]] != rank_[in_.piece_high[p]]);
    alive_.assign(sides_, 0);
    for (size_t r = 0; r < in_.range_side.size(); ++r)
        alive_[in_.range_side[r]] |= before_[in_.range_from[r]] != before_[in_.range_to[r]];
    std::vector<int> &live = frame_.leaves;
    auto dead = [&](int leaf) {
        return !std::all_of(in_.path_side.begin() + leaf_path_[leaf], in_.path_side.begin() + leaf_path_[leaf + 1],
                            [&](int side) { return alive_[side]; });
    };
    live.erase(std::remove_if(live.begin(), live.end(), dead), live.end());

    parts_.clear(), ranges_.clear(), members_.clear(), charges_.clear();
    for (Feature &feature : features_)
        feature.links.clear();
    live_start_.assign(1, 0);
    for (int tree = 0, at = 0; tree < trees_; ++tree) {
        const int start = at;
        while (at < count(live) && live[at] < tree_leaf_[tree + 1])
            ++at;
        require(at > start);
        live_start_.push_back(at);
        for (int link = tree_link_[tree]; at - start > 1 && link < tree_link_[tree + 1]; ++link)
            if (before_[link_piece_[link + 1]] - before_[link_piece_[link]] > 1)
                add_link(link, tree, start, at - start, &live[start]);
    }
    for (int f = 0; f < count(features_); ++f) {
        Feature &feature = features_[f];
        const int low = rank_[in_.first[f]];
        mark_.assign(feature.links.empty() ? 0 : width(f) + 1, 0);
        for (const Link &link : feature.links)
            for (int p = link.part; p < link.part_end; ++p)
                mark_[parts_[p].from - low] = mark_[parts_[p].to - low] = 1;
        feature.ranks.clear();
        for (int rank = 0; rank < count(mark_); ++rank)
            if (mark_[rank]) {
                mark_[rank] = count(feature.ranks);
                feature.ranks.push_back(low + rank);
            }
        for (const Link &link : feature.links)
            for (int p = link.part; p < link.part_end; ++p)
                parts_[p].from = mark_[parts_[p].from - low], parts_[p].to = mark_[parts_[p].to - low];
    }
    values_.resize(live.size());
    best_.resize(trees_);
    scratch_.resize(charges_.size());
}

// Joins the open pieces that no live leaf tells apart. A link that is left with one part is dropped.
void Prover::add_link(int number, int tree, int leaf, int leaves, const int *live) {
    const int piece = link_piece_[number], piece_end = link_piece_[number + 1];
    const int low = before_[piece], open = before_[piece_end] - low;
    Link link{tree, leaf, leaves, count(members_), count(charges_), 0, count(ranges_), 0, count(parts_), 0};
    used_.clear();
    for (int i = 0; i < leaves; ++i) {
        const int side = side_at_[link_at_[number] + live[i]];
        if (local_[side] < 0) {
            local_[side] = link.side + count(used_);
            used_.push_back(side);
        }
        members_.push_back(local_[side]);
    }
    for (int side : used_) {
        const int own = std::exchange(local_[side], -1), start = count(ranges_);
        if (side == sides_) {
            ranges_.push_back({own, 0, open});
            continue;
        }
        for (int r = side_range_[side]; r < side_range_[side + 1]; ++r) {
            const int from = before_[in_.range_from[r]] - low, to = before_[in_.range_to[r]] - low;
            if (count(ranges_) > start && ranges_.back().to == from)
                ranges_.back().to = to;
            else if (from < to)
                ranges_.push_back({own, from, to});
        }
    }
    mark_.assign(open + 1, 0);
    for (int r = link.range; r < count(ranges_); ++r)
        mark_[ranges_[r].from] = mark_[ranges_[r].to] = 1;
    require(mark_.front() && mark_.back());
    if (std::count(mark_.begin(), mark_.end(), 1) == 2) {
        members_.resize(link.member);
        ranges_.resize(link.range);
        return;
    }
    Gain least = far;
    for (int p = piece; p < piece_end; ++p) {
        if (before_[p] == before_[p + 1])
            continue;
        if (int &mark = mark_[before_[p] - low]) {
            mark = count(parts_);
            parts_.push_back({rank_[in_.piece_low[p]], 0, p, 0, far, 0, 0});
        }
        Part &part = parts_.back();
        part.to = rank_[in_.piece_high[p]], part.piece_end = p + 1;
        part.moved = std::min(part.moved, frame_.moved[p]);
        least = std::min(least, part.moved);
    }
    mark_[open] = link.part_end = count(parts_);
    link.range_end = count(ranges_), link.side_end = link.side + count(used_);
    for (int r = link.range; r < link.range_end; ++r)
        ranges_[r].from = mark_[ranges_[r].from], ranges_[r].to = mark_[ranges_[r].to];
    for (int p = link.part; p < link.part_end; ++p)
        parts_[p].moved -= least;
    charges_.resize(link.side_end);
    features_[link_feature_[number]].links.push_back(link);
}

// Each leaf gives up the least move among the parts that it allows, in place of what it gave up before.
void Prover::charge(const Link &link, Gain Part::*amount) {
    for (int s = link.side; s < link.side_end; ++s)
        scratch_[s] = std::exchange(charges_[s], far);
    for (int r = link.range; r < link.range_end; ++r) {
        const Range range = ranges_[r];
        Gain least = charges_[range.side];
        for (int p = range.from; p < range.to; ++p)
            least = std::min(least, parts_[p].*amount);
        charges_[range.side] = least;
    }
    for (int s = link.side; s < link.side_end; ++s)
        scratch_[s] -= charges_[s];
    Gain *value = &values_[link.leaf];
    const int *member = &members_[link.member];
    for (int i = 0, leaves = link.leaves; i < leaves; ++i)
        value[i] += scratch_[member[i]];
}

// The bound that the checker will find, with the moves rounded to multiples of 2^shift.
Gain Prover::evaluate(int shift) {
    for (Part &part : parts_)
        part.kept = std::min((part.moved + (Gain{1} << shift >> 1)) >> shift << shift, most_moved);
    for (size_t i = 0; i < values_.size(); ++i)
        values_[i] = in_.gains[frame_.leaves[i]];
    std::fill(charges_.begin(), charges_.end(), 0);
    Gain bound = 0;
    for (Feature &feature : features_) {
        totals_.assign(feature.ranks.size() + 1, 0);
        for (const Link &link : feature.links) {
            charge(link, &Part::kept);
            for (int p = link.part; p < link.part_end; ++p)
                totals_[parts_[p].from] += parts_[p].kept, totals_[parts_[p].to] -= parts_[p].kept;
        }
        std::partial_sum(totals_.begin(), totals_.end(), totals_.begin());
        bound += feature.term = *std::max_element(totals_.begin(), totals_.end());
    }
    for (int tree = 0; tree < trees_; ++tree)
        bound += best_[tree] =
            *std::max_element(values_.begin() + live_start_[tree], values_.begin() + live_start_[tree + 1]);
    return bound;
}

// Moves all that a feature's trees can gain to its blocks, and shares back what each block falls short of the best.
void Prover::update(Feature &feature) {
    const int blocks = count(feature.ranks) - 1;
    totals_.assign(blocks + 1, 0);
    bound_ -= feature.term;
    for (const Link &link : feature.links) {
        std::fill(&scratch_[link.side], &scratch_[link.side] + (link.side_end - link.side), -far);
        const Gain *value = &values_[link.leaf];
        const int *member = &members_[link.member];
        for (int i = 0, leaves = link.leaves; i < leaves; ++i)
            scratch_[member[i]] = std::max(scratch_[member[i]], value[i]);
        for (int p = link.part; p < link.part_end; ++p)
            parts_[p].best = -far;
        for (int r = link.range; r < link.range_end; ++r) {
            const Range range = ranges_[r];
            const Gain top = scratch_[range.side] + charges_[range.side];
            for (int p = range.from; p < range.to; ++p)
                parts_[p].best = std::max(parts_[p].best, top);
        }
        for (int p = link.part; p < link.part_end; ++p) {
            require(parts_[p].best > -far);
            totals_[parts_[p].from] += parts_[p].best, totals_[parts_[p].to] -= parts_[p].best;
        }
        bound_ -= best_[link.tree];
    }
    std::partial_sum(totals_.begin(), totals_.end(), totals_.begin());
    const Gain most = *std::max_element(totals_.begin(), totals_.end() - 1);
    bound_ += feature.term = most;

    // Row k of the totals holds the greatest of each 2^k blocks in a row.
    totals_.resize(static_cast<size_t>(blocks) * (highest_bit(blocks) + 1));
    for (int k = 1; 1 << k <= blocks; ++k) {
        Gain *row = &totals_[static_cast<size_t>(k) * blocks];
        for (int b = 0, half = 1 << (k - 1); b + 2 * half <= blocks; ++b)
            row[b] = std::max(row[b - blocks], row[b - blocks + half]);
    }
    const Gain share = (Gain{1} << 20) / count(feature.links);
    for (const Link &link : feature.links) {
        Gain least = far;
        for (int p = link.part; p < link.part_end; ++p) {
            Part &part = parts_[p];
            const int k = highest_bit(part.to - part.from);
            const Gain *row = &totals_[static_cast<size_t>(k) * blocks];
            const Gain excess = std::min(most - std::max(row[part.from], row[part.to - (1 << k)]), most_moved);
            least = std::min(least, part.moved = part.best + (excess * share >> 20));
        }
        for (int p = link.part; p < link.part_end; ++p)
            parts_[p].moved -= least;
        feature.term -= best_[link.tree] = least;
        charge(link, &Part::moved);
    }
}

// Updates each feature once, from the last one split.
void Prover::sweep() {
    for (size_t step = 0; step < features_.size(); ++step)
        if (Feature &feature = features_[(frame_.feature + step) % features_.size()]; !feature.links.empty())
            update(feature);
}

// True when the bound has fallen below the need.
bool Prover::tighten(const std::function<void()> &poll) {
    if ((bound_ = evaluate(0)) < in_.need)
        return true;
    for (int sweeps = 0; sweeps < most_sweeps && bound_ >= in_.need; ++sweeps) {
        poll();
        const Gain before = bound_;
        sweep();
        if ((before - bound_) * patience <= bound_ - in_.need)
            break;
    }
    for (int sweeps = 0; sweeps < spare_sweeps && bound_ < in_.need; ++sweeps)
        sweep();
    return bound_ < in_.need;
}

// Writes the moves as coarsely as still closes the box, in runs of equal amounts.
bool Prover::write_bound() {
    int shift = std::clamp(highest_bit(in_.need - bound_) - 1, 0, 38);
    while (evaluate(shift) >= in_.need) {
        if (shift == 0)
            return false;
        --shift;
    }
    std::vector<Gain> lengths, amounts;
    int done = 0;
    auto write = [&](int end, Gain amount) {
        if (amounts.empty() || amounts.back() != amount)
            lengths.push_back(0), amounts.push_back(amount);
        lengths.back() += end - std::exchange(done, end);
    };
    for (const Part &part : parts_) {
        if (before_[done] != before_[part.piece]) // closed pieces may take any amount
            write(part.piece, 0);
        write(part.piece_end, part.kept >> shift);
    }
    write(count(in_.piece_link), 0);
    words_.insert(words_.end(), {bound_step, shift, count(lengths)});
    words_.insert(words_.end(), lengths.begin(), lengths.end());
    words_.insert(words_.end(), amounts.begin(), amounts.end());
    return true;
}

// The cells to split off and search first. False when each tree has one leaf, and the box meets each clause.
bool Prover::choose(int &feature, Cells &cells) {
    Split split;
    std::vector<Loss> sides;
    std::vector<std::pair<int, Gain>> steps;
    for (int f = 0; f < count(features_); ++f) {
        sides.assign(features_[f].ranks.size() + 1, {});
        for (const Link &link : features_[f].links) {
            Gain top = -far;
            for (int p = link.part; p < link.part_end; ++p)
                top = std::max(top, parts_[p].best);
            steps.clear();
            for (int p = link.part; p < link.part_end; ++p)
                steps.emplace_back(parts_[p].from, top - parts_[p].best + (parts_[p].best < top));
            add_sides(steps.data(), count(steps), sides.data());
        }
        offer_splits(f, sides.data(), count(features_[f].ranks) - 1, Gain{1} << 12, split);
    }
    if ((feature = split.feature) >= 0) {
        const int rank = features_[feature].ranks[split.rank];
        const int cell = static_cast<int>(std::lower_bound(rank_.begin(), rank_.end(), rank) - rank_.begin());
        cells = split.low_first ? Cells{in_.first[feature], cell} : Cells{cell, in_.first[feature + 1]};
        return true;
    }
    for (const auto &[number, clause] : clauses_) {
        auto certain = [&](const Literal &literal) { return overlap(literal) == width(literal.feature); };
        if (std::any_of(clause.begin(), clause.end(), certain))
            continue;
        const auto open = std::find_if(clause.begin(), clause.end(), [&](auto &own) { return overlap(own) > 0; });
        feature = open->feature, cells = open->cells;
        return true;
    }
    return false;
}

Cells Prover::box() const {
    Cells edges;
    for (size_t cell = 0; cell < in_.cells.size(); ++cell)
        if (frame_.open[cell])
            append(edges, in_.cells[cell], in_.cells[cell] + 1);
    return edges;
}

Attempt Prover::run(size_t most_words, const std::function<bool(const Cells &)> &replay,
                    const std::function<void()> &poll) {
    std::vector<Frame> waiting{frame_};
    for (Cells cells; !waiting.empty() && words_.size() <= most_words;) {
        poll();
        frame_ = std::move(waiting.back());
        waiting.pop_back();
        if (!propagate())
            continue;
        focus();
        if (tighten(poll) && write_bound())
            continue;
        if (!choose(frame_.feature, cells)) {
            if (cells = box(); !replay(cells))
                return {Attempt::open, {cells.begin(), cells.end()}};
            words_.push_back(replay_step);
            continue;
        }
        write_split(frame_.feature, cells);
        std::fill(frame_.moved.begin(), frame_.moved.end(), 0);
        for (const Part &part : parts_)
            std::fill(frame_.moved.begin() + part.piece, frame_.moved.begin() + part.piece_end, part.moved);
        for (bool inside : {false, true}) {
            waiting.push_back(frame_);
            keep(waiting.back(), frame_.feature, cells, inside);
        }
    }
    if (words_.size() > most_words)
        return {Attempt::too_long, {}};
    return {Attempt::proved, std::move(words_)};
}

} // namespace

Attempt prove(const Layout &layout, size_t most_words, const std::function<bool(const Cells &)> &replay,
              const std::function<void()> &poll) {
    return Prover(layout).run(most_words, replay, poll);
}

} // namespace suffice
