#include "dual.hpp"

#include <limits>

namespace suffice {
namespace {

constexpr int slack_bits = 21, trees_per_crowded = 40;
constexpr Gain never = std::numeric_limits<Gain>::max() / 2;

Gain shift_up(Gain value, int bits) { return -(-value >> bits); }

} // namespace

bool Dual::start(const Table &table, int number, const Word *alive, const Domains &domains, bool lump, Tally *tally) {
    const Table::Duel &duel = table.duels[number];
    table_ = &table, tally_ = tally, number_ = number, depth_ = 0, floor_ = 0;
    const int width = kernels().width, *rank = domains.ranks();
    Gain slack = -duel.need;
    bits_.clear();
    leaf_at_.clear();
    own_.assign(alive, alive + table.words);
    lumped_ = crowded_ = false;
    int spare = 1 + (duel.tree_end - duel.tree) / trees_per_crowded;
    for (int t = duel.tree; t < duel.tree_end; ++t) {
        const Table::Tree &tree = table.trees[t];
        const Gain *gain = &table.gains[tree.leaf];
        const size_t start = bits_.size();
        leaf_at_.push_back(static_cast<int>(start));
        for (int w = 0; w < tree.words; ++w)
            for (Word word = alive[tree.word + w]; word; word &= word - 1)
                bits_.push_back(w * 64 + lowest_bit(word));
        // Most leaves of a forest's tree tie for worst, and one lane can stand for them all.
        auto ties = [&] { return gain[bits_.back()] == gain[bits_[bits_.size() - 2]]; };
        auto drop = [&] {
            own_[tree.word + bits_.back() / 64] ^= Word{1} << bits_.back() % 64;
            bits_.pop_back();
            lumped_ = true;
        };
        while (lump && bits_.size() - start > 1 && ties())
            drop();
        if (bits_.size() - start > 64) {
            if (--spare < 0)
                return false;
            crowded_ = true;
        }
        while (bits_.size() - start > 64)
            drop();
        slack += gain[bits_[start]];
    }
    leaf_at_.push_back(static_cast<int>(bits_.size()));

    // Gains and the need are rounded up to coarser units. Round gains stay exact, and so do their ties.
    if (tally)
        slack = std::min(slack - tally->floor(number), tally->scope(number));
    int shift = 0;
    while (slack >> shift >> slack_bits > 0)
        ++shift;
    shift_ = shift;
    const int trees = duel.tree_end - duel.tree;
    full_slack_ = -shift_up(duel.need, shift);
    losses_.clear();
    state_.alive.resize(trees);
    residual_at_.resize(trees);
    for (int t = 0; t < trees; ++t) {
        const Gain *gain = &table.gains[table.trees[duel.tree + t].leaf];
        const int *bit = &bits_[leaf_at_[t]], count = leaf_at_[t + 1] - leaf_at_[t];
        const Gain best = shift_up(gain[bit[0]], shift);
        full_slack_ += best;
        residual_at_[t] = static_cast<int>(losses_.size());
        state_.alive[t] = count > 1 ? ~Word{0} >> (64 - count) : 0;
        if (count == 1)
            continue;
        losses_.resize(losses_.size() + (count + width - 1) / width * width);
        for (int i = 0; i < count; ++i)
            losses_[residual_at_[t] + i] =
                static_cast<Cost>(std::min<Gain>(best - shift_up(gain[bit[i]], shift), max_message));
    }

    features_.clear();
    links_.clear();
    pieces_.clear();
    state_.active.clear();
    int costs = static_cast<int>(losses_.size());
    for (int f = 0; f + 1 < static_cast<int>(table.first.size()); ++f) {
        if (domains.count(f) == 1)
            continue;
        const Feature feature{f, static_cast<int>(links_.size()), static_cast<int>(pieces_.size())};
        for (int user = table.users[f]; user < table.users[f + 1]; ++user) {
            const Table::Slot &slot = table.slots[table.user_slots[user]];
            const int t = slot.tree - duel.tree, start = static_cast<int>(pieces_.size());
            if (t < 0 || t >= trees || !state_.alive[t])
                continue;
            const Table::Tree &tree = table.trees[slot.tree];
            const int *edge = &table.edges[slot.edge], count = leaf_at_[t + 1] - leaf_at_[t];
            for (int s = 0; s < slot.segments; ++s) {
                if (rank[edge[s]] == rank[edge[s + 1]])
                    continue;
                const Word *mask = &table.masks[slot.mask + s * tree.words];
                Word leaves = extract(mask, &own_[tree.word], tree.words);
                for (int w = 0; lumped_ && w < tree.words; ++w)
                    leaves |= Word{(mask[w] & (alive[tree.word + w] ^ own_[tree.word + w])) != 0} << (count - 1);
                if (static_cast<int>(pieces_.size()) > start && pieces_.back().leaves == leaves)
                    pieces_.back().to = edge[s + 1];
                else
                    pieces_.push_back({edge[s], edge[s + 1], leaves, 0});
            }
            if (static_cast<int>(pieces_.size()) == start + 1) {
                pieces_.pop_back();
                continue;
            }
            const int lanes = (count + width - 1) / width * width;
            links_.push_back({t, residual_at_[t], costs, lanes, start, static_cast<int>(pieces_.size()), 0, 0});
            costs += lanes;
        }
        if (static_cast<int>(links_.size()) > feature.link) {
            features_.push_back(feature);
            state_.active.push_back(static_cast<int>(links_.size()) - feature.link);
        }
    }
    which_.resize(links_.size());
    std::iota(which_.begin(), which_.end(), 0);
    open_.resize(pieces_.size() + 1);
    state_.costs.assign(losses_.begin(), losses_.end());
    state_.costs.resize(costs, max_message);
    state_.taken.assign(features_.size(), 0);
    state_.slack = full_slack_;
    return true;
}

bool Dual::sweep(Domains &domains, int first, const std::vector<int> &near, std::vector<int> &guess) {
    const int count = static_cast<int>(features_.size());
    if (tally_)
        floor_ = tally_->floor(number_) >> shift_;
    int start = 0;
    while (start < count && features_[start].index != first)
        ++start;
    for (int step = 0; step < count; ++step) {
        const int number = (start + step) % count, f = features_[number].index;
        if (state_.active[number] && !update(number, domains, near[f], guess[f]))
            return false;
    }
    if (tally_)
        report();
    return state_.slack >= floor_;
}

bool Dual::update(int number, Domains &domains, int near, int &guess) {
    const Feature &feature = features_[number];
    const int *rank = domains.ranks(), count = domains.count(feature.index), links = state_.active[number];
    int *which = &which_[feature.link];

    // A link whose open pieces all allow the same leaves is updated this once more, then set aside.
    int active = 0, open = feature.open;
    for (int k = 0; k < links; ++k) {
        Link &link = links_[which[k]];
        Word &alive = state_.alive[link.tree], any = 0, all = alive;
        link.open = open;
        for (int p = link.piece; p < link.piece_end; ++p) {
            const Piece &piece = pieces_[p];
            const bool is_open = rank[piece.from] != rank[piece.to];
            const Word chosen = Word{0} - is_open, leaves = piece.leaves & alive;
            open_[open] = {piece.from, piece.to, leaves, 0};
            open += is_open;
            any |= leaves & chosen;
            all &= leaves | ~chosen;
        }
        link.open_end = open;
        alive = any;
        std::swap(which[k], which[any != all ? active : k]);
        active += any != all;
    }
    const Kernels &kernel = kernels();
    const Gain paid =
        kernel.gather(links_.data(), which, links, open_.data(), state_.alive.data(), state_.costs.data());
    const Gain room = state_.slack + state_.taken[number] - paid;

    total_.assign(count + 1, 0);
    for (int p = feature.open; p < open; ++p) {
        total_[rank[open_[p].from]] += open_[p].cost;
        total_[rank[open_[p].to]] -= open_[p].cost;
    }
    // The pieces on each side of the cheapest rank get back the least excess from there outward.
    excess_.resize(count + 1);
    const int target = rank[near];
    Gain least = never, most = 0, sum = 0;
    int cheapest = 0;
    for (int r = 0; r < count; ++r) {
        total_[r] = sum += total_[r];
        most = std::max(most, sum);
        cheapest = sum < least + (r <= target) ? r : cheapest;
        excess_[r] = least = std::min(least, sum);
    }
    if (least > room - floor_)
        return false;
    sum = never;
    for (int r = count - 1; r > cheapest; --r)
        excess_[r] = sum = std::min(sum, total_[r]);
    state_.taken[number] = least;
    state_.slack = room - least;
    state_.active[number] = active;

    const Gain share = (Gain{1} << 24) / std::max(active, 1);
    for (int k = 0; k < active; ++k)
        for (int p = links_[which[k]].open; p < links_[which[k]].open_end; ++p) {
            Piece &piece = open_[p];
            const Gain excess = excess_[std::clamp(cheapest, rank[piece.from], rank[piece.to] - 1)] - least;
            piece.least = piece.cost;
            piece.cost -=
                static_cast<Cost>(std::min<Gain>(std::min<Gain>(excess, Gain{1} << 38) * share >> 24, max_message));
        }
    kernel.scatter(links_.data(), which, links, open_.data(), state_.costs.data());

    guess = domains.at_rank(feature.index, cheapest);
    for (int position = table_->first[feature.index]; tally_ && rank[position] < count; ++position)
        tally_->bound(number_, position, in_gains(room - total_[rank[position]]));
    if (most > room - floor_)
        domains.narrow(feature.index, [&](int, int r) { return total_[r] <= room - floor_; });
    return true;
}

bool Dual::reaches(const std::vector<int> &positions) {
    reached_ = state_.alive;
    for (size_t number = 0; number < features_.size(); ++number) {
        const int position = positions[features_[number].index];
        for (int k = 0; k < state_.active[number]; ++k) {
            const Link &link = links_[which_[features_[number].link + k]];
            int p = link.open;
            for (int next = p + 1; next < link.open_end; ++next)
                p += open_[next].from <= position;
            reached_[link.tree] &= open_[p].leaves;
        }
    }
    Gain slack = full_slack_;
    for (size_t t = 0; t < reached_.size(); ++t)
        if (reached_[t])
            slack -= losses_[residual_at_[t] + lowest_bit(reached_[t])];
    return slack >= 0;
}

bool Dual::offer(const Domains &domains, Split &split) {
    const int *rank = domains.ranks();
    bool undecided = false;
    for (size_t number = 0; number < features_.size(); ++number) {
        const int f = features_[number].index, count = domains.count(f);
        undecided |= state_.active[number] > 0;
        if (!state_.active[number] || count == 1)
            continue;
        sides_.assign(count + 1, {});
        steps_.resize(std::max<size_t>(steps_.size(), count + 1));
        for (int k = 0; k < state_.active[number]; ++k) {
            const Link &link = links_[which_[features_[number].link + k]];
            int steps = 0;
            Gain least = never;
            for (const Piece *piece = &open_[link.open]; piece != &open_[link.open_end]; ++piece) {
                const bool is_open = rank[piece->from] != rank[piece->to];
                steps_[steps] = {rank[piece->from], piece->least};
                least = is_open ? std::min<Gain>(least, piece->least) : least;
                steps += is_open;
            }
            add_sides(steps_.data(), steps, sides_.data());
            sides_[0].below -= least;
        }
        if (tally_)
            tally_->add(number_, f, sides_.data(), count, Gain{1} << shift_);
        else
            offer_splits(f, sides_.data(), count, 1, split);
    }
    return undecided;
}

void Dual::push() {
    if (depth_ == saved_.size())
        saved_.emplace_back();
    saved_[depth_++] = state_;
}

void Dual::pop() { std::swap(state_, saved_[--depth_]); }

} // namespace suffice
