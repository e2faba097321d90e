#include "tally.hpp"

namespace suffice {
namespace {

constexpr double fine = 1 << 30;  // whole numbers to one unit of a score or of the blend, where they only steer
constexpr double widest = 0x1p55; // more gains than any duel has

} // namespace

Tally::Tally(const Ensemble &ensemble, int label, const Table &table)
    : blend_(ensemble.blends[label]), table_(table), units_(blend_.units), members_(blend_.members()),
      grains_(units_, 1 / fine), tops_(members_), ceilings_(table.start.size() * members_), slopes_(members_),
      scores_(members_), keep_(table.start.size()), is_offered_(table.first.size()), sides_(table.start.size()) {
    for (int part = 0; part < ensemble.parts(); ++part)
        grains_.push_back(ensemble.grain(part));
}

void Tally::load(const Terms &terms) {
    starts_ = terms.start;
    terms_.assign(table_.start.size() * units_, -HUGE_VAL);
    summed_.clear();
    for (size_t f = 0; f < terms.of.size(); ++f) {
        if (terms.of[f].empty())
            continue;
        summed_.push_back(static_cast<int>(f));
        for (int position = table_.first[f]; position < table_.first[f + 1] - 1; ++position)
            for (int place = table_.start[position]; place < table_.start[position + 1]; ++place)
                for (int unit = 0; unit < units_; ++unit) {
                    double &term = terms_[position * units_ + unit];
                    term = std::max(term, terms.of[f][place * units_ + unit]);
                }
    }
}

void Tally::begin(const Domains &domains) {
    std::fill(ceilings_.begin(), ceilings_.end(), HUGE_VAL);
    std::fill(tops_.begin(), tops_.end(), HUGE_VAL);
    std::fill(slopes_.begin(), slopes_.end(), -1);
    for (int feature : offered_)
        is_offered_[feature] = 0;
    offered_.clear();
    for (int unit = 0; unit < units_; ++unit) {
        auto each = [&](int feature, auto visit) {
            for (int position = table_.first[feature]; position < table_.first[feature + 1] - 1; ++position)
                if (domains.has(position))
                    visit(terms_[position * units_ + unit], ceilings_[position * members_ + unit]);
        };
        tops_[unit] = starts_[unit];
        for (int feature : summed_) {
            double most = -HUGE_VAL;
            each(feature, [&](double term, double &) { most = std::max(most, term); });
            each(feature, [&](double term, double &ceiling) { ceiling = term - most; });
            tops_[unit] += most;
        }
        for (int feature : summed_)
            each(feature, [&](double, double &ceiling) { ceiling += tops_[unit]; });
    }
}

double Tally::least_score(int member) const {
    double level = blend_.need;
    for (int other = 0; other < members_; ++other)
        level -= other == member ? 0 : blend_.links[other](tops_[other]);
    return blend_.links[member].inverse(level);
}

Gain Tally::floor(int duel) const {
    const double gains = least_score(units_ + duel) / grains_[units_ + duel];
    return static_cast<Gain>(std::floor(std::clamp(gains, -widest, widest)));
}

Gain Tally::scope(int duel) const { return static_cast<Gain>(std::min(8 / grains_[units_ + duel], widest)); }

bool Tally::narrow(Domains &domains, std::vector<int> &guess) {
    bool narrowed = false;
    for (int feature = 0; feature < static_cast<int>(guess.size()); ++feature) {
        if (domains.count(feature) < 2)
            continue;
        const int near = guess[feature];
        double best = -HUGE_VAL, lead = 0;
        bool some = false, known = false, wins = true;
        for (int position = table_.first[feature]; position < table_.first[feature + 1] - 1; ++position) {
            if (!domains.has(position))
                continue;
            for (int member = 0; member < members_; ++member) {
                const double score = std::min(tops_[member], ceilings_[position * members_ + member]);
                known &= score == scores_[member];
                scores_[member] = score;
            }
            if (!known)
                lead = blend_.spare(scores_.data()), wins = lead >= 0, known = true;
            some |= !(keep_[position] = wins);
            if (lead > best || (lead == best && position <= near))
                best = lead, guess[feature] = position;
        }
        if (some)
            domains.narrow(feature, [&](int position, int) { return keep_[position]; });
        narrowed |= some;
    }
    return narrowed;
}

// How much of the blend goes with each unit of a member's score, below its bound.
double Tally::slope(int member) {
    if (slopes_[member] < 0) {
        const Stairs &link = blend_.links[member];
        const double top = tops_[member], lower = top - 2;
        slopes_[member] = (link(top) + link.hint(top) - link(lower) - link.hint(lower)) / 2;
    }
    return slopes_[member];
}

void Tally::add(int duel, int feature, const Loss *sides, int count, Gain grain) {
    if (!is_offered_[feature]) {
        is_offered_[feature] = 1;
        offered_.push_back(feature);
        std::fill_n(&sides_[table_.first[feature]], count, Loss{});
    }
    add_member(units_ + duel, feature, sides, count, static_cast<double>(grain) * grains_[units_ + duel]);
}

void Tally::add_member(int member, int feature, const Loss *sides, int count, double grain) {
    const double weight = slope(member) * grain * fine;
    auto weighed = [&](Gain amount) {
        return static_cast<Gain>(std::clamp(static_cast<double>(amount) * weight, -0x1p42, 0x1p42));
    };
    Loss *sum = &sides_[table_.first[feature]];
    for (int rank = 0; rank < count; ++rank) {
        sum[rank].below += weighed(sides[rank].below);
        sum[rank].above += weighed(sides[rank].above);
    }
}

void Tally::offer(const Domains &domains, Split &split) {
    for (int feature : offered_) {
        const int count = domains.count(feature);
        for (int unit = 0; unit < units_ && std::binary_search(summed_.begin(), summed_.end(), feature); ++unit) {
            steps_.clear();
            for (int position = table_.first[feature]; position < table_.first[feature + 1] - 1; ++position)
                if (domains.has(position)) {
                    const double regret = std::min(tops_[unit] - ceilings_[position * members_ + unit], 1e3);
                    steps_.push_back({static_cast<int>(steps_.size()), static_cast<Gain>(regret * fine)});
                }
            own_.assign(count + 1, {});
            add_sides(steps_.data(), count, own_.data());
            add_member(unit, feature, own_.data(), count, grains_[unit]);
        }
        offer_splits(feature, &sides_[table_.first[feature]], count, 1, split);
    }
}

} // namespace suffice
