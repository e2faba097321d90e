#include "climber.hpp"

#include <functional>

namespace suffice {
namespace {

constexpr double breach = 1e6; // what a broken clause costs
constexpr int nodes_a_step = 2000, far_leaps = 10;
constexpr size_t kept_summits = 3, tried_summits = 2;
constexpr double noise = 1e-9; // a smaller lead may be rounding

} // namespace

Climber::Climber(const Ensemble &ensemble, int label, int other, const Box &box, const Terms &terms,
                 const std::vector<Clause> &stated, const std::vector<Clause> &learned)
    : ensemble_(ensemble), label_(label), other_(other), box_(box), terms_(terms),
      blend_(ensemble.blends.empty() ? nullptr : &ensemble.blends[label]), clauses_{&stated, &learned} {
    for (size_t t = 0; t < ensemble.trees.size(); ++t)
        if (ensemble.feeds(ensemble.trees[t], label) || ensemble.feeds(ensemble.trees[t], other))
            trees_.push_back(static_cast<int>(t));
    leaves_.resize(ensemble.trees.size());
}

void Climber::restart() {
    if (climbs_ > 0) {
        summits_.erase(std::remove(summits_.begin(), summits_.end(), best_), summits_.end());
        if (summits_.size() == kept_summits)
            summits_.erase(summits_.begin());
        summits_.push_back(best_);
    }
    climbs_ = 0;
    open_.clear();
    for (int f = 0; f < ensemble_.features(); ++f)
        if (box_[f].back() - box_[f].front() > 1)
            open_.push_back(f);
    starts_.clear();
    for (const std::vector<int> &summit : summits_) {
        point_ = summit;
        starts_.push_back({settle(), static_cast<int>(starts_.size())});
    }
    std::sort(starts_.begin(), starts_.end(), std::greater<>());
}

double Climber::from(const std::vector<int> &start) {
    point_ = start;
    return climb(settle());
}

double Climber::again() {
    if (climbs_ < std::min(starts_.size(), tried_summits))
        return from(summits_[starts_[climbs_].second]);
    point_ = climbs_ ? best_ : std::vector<int>(box_.size());
    for (int leaps = random(2) ? 1 + random(3) : far_leaps; leaps-- > 0;)
        leap();
    return climb(settle());
}

// Moves the point into the box, and gives its lead.
double Climber::settle() {
    for (size_t f = 0; f < point_.size(); ++f)
        point_[f] = nearest(box_[f], point_[f]);
    return measure();
}

double Climber::measure() {
    sums_.clear();
    for (int part = 0; part < ensemble_.parts(); ++part)
        sums_.push_back(ensemble_.head_start(part, label_, other_));
    for (int t : trees_) {
        int index = ensemble_.trees[t].root;
        for (const Ensemble::Node *node; (node = &ensemble_.nodes[index])->feature >= 0; ++work_)
            index = ensemble_.child(*node, point_[node->feature]);
        sums_[ensemble_.trees[t].part] += ensemble_.lead(ensemble_.trees[t], leaves_[t] = index, label_, other_);
    }
    double lead = sums_[0];
    if (blend_) {
        scores_ = terms_.start;
        for (size_t f = 0; f < terms_.of.size(); ++f)
            for (int unit = 0; unit < blend_->units && !terms_.of[f].empty(); ++unit)
                scores_[unit] += terms_.of[f][point_[f] * blend_->units + unit];
        for (int part = 0; part < ensemble_.parts(); ++part) // a voter's tie goes to the first class
            scores_.push_back(sums_[part] / ensemble_.divisor(part) + (label_ < other_ ? noise : -noise));
        lead = blend_->lead(scores_.data());
    }
    for (const std::vector<Clause> *clauses : clauses_)
        for (const Clause &clause : *clauses)
            lead -= breach * !satisfies(clause, point_);
    return lead;
}

double Climber::climb(double lead) {
    const size_t count = open_.size();
    for (size_t i = count; i > 1; --i)
        std::swap(open_[i - 1], open_[random(i)]);
    for (size_t i = 0, still = 0; still < count && lead <= 0; ++i) {
        const double rise = step(open_[i % count]);
        lead += rise;
        still = rise > 0 ? 1 : still + 1;
    }
    if (climbs_++ == 0 || lead >= best_lead_)
        best_ = point_, best_lead_ = lead;
    return lead;
}

double Climber::step(int feature) {
    const Cells &cells = box_[feature];
    const int low = cells.front();
    survey(feature, low, cells.back());
    const double here = profile_[point_[feature] - low];
    double rise = noise * (1 + std::abs(here));
    int chosen = -1;
    for (size_t i = 0; i < cells.size(); i += 2)
        for (int place = cells[i]; place < cells[i + 1]; ++place)
            if (profile_[place - low] - here > rise)
                rise = profile_[place - low] - here, chosen = place;
    if (chosen < 0)
        return 0;
    move(feature, chosen);
    return rise;
}

bool Climber::pull(std::vector<int> &point, const std::vector<int> &near, const std::vector<int> &order, int first,
                   double margin) {
    point_ = point;
    double lead = measure();
    if (blend_ && lead <= -margin)
        return false;
    for (bool partly : {false, true})
        for (int feature : order) {
            const Axis &axis = ensemble_.axes[feature];
            const int from = point_[feature], to = near[feature], low = std::min(from, to);
            const int gap = axis.place_of[axis.missing_cell()];
            const bool slides = axis.kind != Axis::choice && from != gap && to != gap && (partly || feature == first);
            if (from == to || (partly && !slides))
                continue;
            survey(feature, low, std::max(from, to) + 1);
            const double rest = lead - profile_[from - low];
            for (int place = to; place != from; place = !slides ? from : place + (to < from ? 1 : -1))
                if (rest + profile_[place - low] > noise - margin && (place == to || place != gap)) {
                    lead = rest + profile_[place - low];
                    move(feature, place);
                    break;
                }
        }
    point = point_;
    return true;
}

void Climber::move(int feature, int place) {
    if (blend_)
        std::copy_n(&trial_[(place - low_) * scores_.size()], scores_.size(), scores_.begin());
    point_[feature] = place;
    for (const Piece &piece : pieces_)
        if (piece.begin <= place && place < piece.end)
            leaves_[piece.tree] = piece.node;
}

// Walks each tree with one feature free, which gives the lead at each of its places at once, less a constant.
void Climber::survey(int feature, int low, int high) {
    const int length = high - low + 1;
    profile_.assign(length * ensemble_.parts(), 0);
    pieces_.clear();
    for (int t : trees_) {
        if (!ensemble_.may_pass(leaves_[t], feature))
            continue;
        for (stack_.push_back({t, ensemble_.trees[t].root, low, high}); !stack_.empty();) {
            Piece piece = stack_.back();
            stack_.pop_back();
            const Ensemble::Node *node;
            for (; (node = &ensemble_.nodes[piece.node])->feature >= 0 && node->feature != feature; ++work_)
                piece.node = ensemble_.child(*node, point_[node->feature]);
            if (node->feature < 0) {
                const double lead = ensemble_.lead(ensemble_.trees[t], piece.node, label_, other_);
                double *own = &profile_[length * ensemble_.trees[t].part];
                own[piece.begin - low] += lead, own[piece.end - low] -= lead;
                pieces_.push_back(piece);
                continue;
            }
            const int range[] = {piece.begin, piece.end};
            cut({range, range + 2}, ensemble_.test(*node), [&](int begin, int end, bool left) {
                stack_.push_back({t, left ? node->left : node->right, begin, end});
            });
            work_ += 3;
        }
    }
    if (blend_)
        blend_profiles(feature, low, high);
    for (const std::vector<Clause> *clauses : clauses_)
        for (const Clause &clause : *clauses) {
            const Literal *own = nullptr;
            bool met = false;
            for (auto literal = clause.begin(); literal != clause.end() && !met; ++literal, ++work_)
                if (literal->feature == feature)
                    own = &*literal;
                else
                    met = contains(literal->cells, point_[literal->feature]);
            for (size_t i = 0; own && !met && i < own->cells.size(); ++i)
                profile_[std::clamp(own->cells[i], low, high) - low] += i % 2 ? -breach : breach;
        }
    std::partial_sum(profile_.begin(), profile_.end(), profile_.begin());
    work_ += (high - low) / 4;
}

// From the steps of each part's sum to those of the blend's lead. The members' scores at each place are kept.
void Climber::blend_profiles(int feature, int low, int high) {
    const int length = high - low + 1, units = blend_->units, members = blend_->members(), here = point_[feature];
    trial_.resize(length * members), low_ = low;
    for (int unit = 0; unit < units; ++unit) {
        const std::vector<double> &terms = terms_.of[feature];
        for (int place = low; place < high; ++place)
            trial_[(place - low) * members + unit] =
                scores_[unit] + (terms.empty() ? 0 : terms[place * units + unit] - terms[here * units + unit]);
    }
    for (int part = 0; part < ensemble_.parts(); ++part) {
        double *own = &profile_[length * part];
        std::partial_sum(own, own + length, own);
        const double share = 1 / ensemble_.divisor(part);
        for (int i = 0; i < length; ++i)
            trial_[i * members + units + part] = scores_[units + part] + (own[i] - own[here - low]) * share;
    }
    profile_.assign(length, 0);
    for (int i = 0; i + 1 < length; ++i) {
        const double *scores = &trial_[i * members];
        profile_[i] =
            i && std::equal(scores, scores + members, scores - members) ? profile_[i - 1] : blend_->lead(scores);
    }
    std::adjacent_difference(profile_.begin(), profile_.end(), profile_.begin());
    work_ += length * members;
}

// Moves the point down one tree, mostly to the better side of each split.
void Climber::leap() {
    if (trees_.empty())
        return;
    const Ensemble::Tree &tree = ensemble_.trees[trees_[random(trees_.size())]];
    for (const Ensemble::Node *node = &ensemble_.nodes[tree.root]; node->feature >= 0; work_ += 4) {
        auto lead = [&](int side) { return ensemble_.lead(tree, side, label_, other_); };
        const bool better = lead(node->left) > lead(node->right);
        select(box_[node->feature], ensemble_.test(*node), better == (random(16) > 0), scratch_);
        int &place = point_[node->feature];
        place = nearest(scratch_.empty() ? box_[node->feature] : scratch_, place);
        node = &ensemble_.nodes[ensemble_.child(*node, place)];
    }
}

long long Climber::take_steps() { return std::exchange(work_, work_ % nodes_a_step) / nodes_a_step; }

int Climber::random(size_t count) {
    seed_ = seed_ * 6364136223846793005u + 1442695040888963407u;
    return static_cast<int>((seed_ >> 32) * count >> 32);
}

} // namespace suffice
