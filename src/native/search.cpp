#include "search.hpp"

#include <limits>

namespace suffice {
namespace {

constexpr size_t cache_bytes = size_t{256} << 20;
constexpr size_t unlimited = std::numeric_limits<size_t>::max();

constexpr int climbs_alone = 8, climbs_before_proof = 24;
constexpr int climbing_fade = 32; // after n times these steps of a proof, climbs get one part in n + 2 of the work

struct Spent {};

} // namespace

Engine::Engine(std::shared_ptr<const Ensemble> ensemble_in, Box domain_in, std::vector<Clause> clauses_in,
               bool complete_in, size_t budget_in, int quick_in)
    : ensemble(std::move(ensemble_in)), domain(std::move(domain_in)), clauses(std::move(clauses_in)),
      complete(complete_in), budget(budget_in), quick(quick_in) {
    size_t words = 0;
    for (const Ensemble::Tree &tree : ensemble->trees)
        words += mask_cost(tree.leaves);
    small = words < budget;
}

std::shared_ptr<const Table> Engine::table(const Contest &contest, const std::function<void()> &poll) const {
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (const auto kept = tables_.find(contest); kept != tables_.end())
            return kept->second;
    }
    Compiled compiled = compile(*ensemble, clauses, domain, contest, false, unlimited, poll);
    std::shared_ptr<const Table> table;
    if (compiled.table)
        table = std::make_shared<const Table>(std::move(*compiled.table));
    const std::lock_guard<std::mutex> lock(mutex_);
    if (bytes_ > cache_bytes)
        tables_.clear(), bytes_ = 0;
    bytes_ += table ? table->bytes() : 0;
    tables_.emplace(contest, table);
    return table;
}

Search::Search(std::shared_ptr<const Engine> engine, Host &host, std::vector<int> near)
    : engine_(std::move(engine)), ensemble_(*engine_->ensemble), host_(host), box_(engine_->domain),
      near_(std::move(near)), point_(near_.size()), version_(near_.size(), 1) {}

void Search::restrict(int feature, const Cells &places) {
    select(engine_->domain[feature], places, true, scratch_);
    if (scratch_ != box_[feature]) {
        box_[feature] = scratch_;
        ++version_[feature];
    }
}

// The winner is wanted exactly when some wanted class beats every class that is not.
void Search::want(const std::vector<int> &classes) {
    wanted_.assign(ensemble_.classes(), 0);
    for (int label : classes)
        wanted_[label] = 1;
    std::vector<int> others, rivals = classes;
    for (int label = 0; label < ensemble_.classes(); ++label)
        if (!wanted_[label])
            others.push_back(label);
    if (rivals.size() > 1 && !others.empty()) {
        ensemble_.score(near_, scores_);
        std::stable_sort(rivals.begin(), rivals.end(), [&](int a, int b) { return scores_[a] > scores_[b]; });
    }
    entries_.clear(), climber_ = nullptr;
    for (int label : rivals)
        entries_.push_back({{label, others}, false, nullptr, nullptr, {}});
}

bool Search::begin() {
    for (size_t i = learned_.size(); i-- > 0;)
        if (!lasting_[i]) {
            learned_.erase(learned_.begin() + i);
            lasting_.erase(lasting_.begin() + i);
        }
    admitted_ = false, climber_ = nullptr, limit_ = std::numeric_limits<long long>::max();
    return std::none_of(box_.begin(), box_.end(), [](const Cells &cells) { return cells.empty(); });
}

bool Search::search(Entry &entry) {
    contest_ = &entry.contest;
    return engine_->small ? search_kept(entry) : search_fresh(box_, false);
}

Search::Result Search::find() {
    if (begin())
        for (Entry &entry : entries_)
            if (search(entry))
                return found();
    return Result::none;
}

Search::Result Search::attempt(long long steps) {
    if (!begin())
        return Result::none;
    double nearest = -HUGE_VAL;
    std::vector<int> miss;
    for (Entry &entry : entries_) {
        if (entry.contest.others.empty())
            return find();
        if (!entry.climber)
            entry.climber = std::make_unique<Climber>(ensemble_, entry.contest.label, entry.contest.others[0], box_,
                                                      terms_, engine_->clauses, learned_);
        contest_ = &entry.contest, climber_ = entry.climber.get();
        climber_->restart();
        for (int climbs = 0; climbs < (steps ? climbs_before_proof : climbs_alone); ++climbs)
            if (summit(climber_->again()))
                return found();
        if (climber_->best_lead() > nearest)
            nearest = climber_->best_lead(), miss = climber_->best();
    }
    limit_ = steps_ + steps;
    try {
        for (Entry &entry : entries_) {
            climber_ = entry.climber.get(), begun_ = next_climb_ = steps_;
            if (!steps)
                throw Spent();
            if (search(entry))
                return found();
        }
    } catch (const Spent &) {
        point_ = std::move(miss);
        return Result::spent;
    }
    return Result::none;
}

// Judges the point at which a climb has ended.
bool Search::summit(double lead) {
    steps_ += climber_->take_steps();
    host_.poll();
    if (lead <= 0)
        return false;
    point_ = climber_->point();
    ensemble_.score(point_, scores_);
    if ((outcome() != Outcome::wins && !ensemble_.has_units()) || !satisfies(engine_->clauses, point_))
        return false;
    if (engine_->decides())
        return true;
    Box cells;
    for (int place : point_)
        cells.push_back({place, place + 1});
    return admit(cells);
}

// Climbs from some of the points that the bound suggests, and from ever fewer as a proof grows likelier.
bool Search::guess(const std::vector<int> &positions) {
    if (!climber_ || steps_ < next_climb_ || !engine_->complete)
        return false;
    for (int feature = 0; feature < ensemble_.features(); ++feature)
        point_[feature] = table_->start[positions[feature]];
    const long long before = steps_;
    const bool found = summit(climber_->from(point_));
    next_climb_ = steps_ + (steps_ - before + 1) * (1 + (steps_ - begun_) / climbing_fade);
    return found;
}

bool Search::admit(const Box &box) {
    std::optional<Host::Conflict> conflict = host_.admit(box);
    if (!conflict)
        return admitted_ = true;
    learned_.push_back(std::move(conflict->clause));
    lasting_.push_back(conflict->lasting);
    return false;
}

bool Search::search_kept(Entry &entry) {
    if (!entry.ready) {
        host_.poll();
        if (auto table = engine_->table(entry.contest, [&] { host_.poll(); }))
            entry.brancher = std::make_unique<Brancher>(ensemble_, entry.contest, std::move(table), engine_->quick);
        entry.seen.resize(box_.size());
        entry.ready = true;
    }
    if (!entry.brancher)
        return false;
    for (int feature = 0; feature < ensemble_.features(); ++feature)
        if (entry.seen[feature] != version_[feature]) {
            entry.brancher->reset(feature, box_[feature], near_[feature]);
            entry.seen[feature] = version_[feature];
        }
    table_ = &entry.brancher->table(), within_ = &box_;
    return entry.brancher->promising(terms_) && entry.brancher->search(*this, learned_);
}

bool Search::search_fresh(Box whole, bool all_trees) {
    std::vector<Box> boxes{std::move(whole)};
    while (!boxes.empty()) {
        Box box = std::move(boxes.back());
        boxes.pop_back();
        host_.poll();
        Compiled compiled = compile(
            ensemble_, engine_->clauses, box, *contest_, all_trees, engine_->budget, [&] { ++steps_, host_.poll(); },
            [&](const auto &slacks) { return viable(box, slacks); });
        if (compiled.table) {
            Brancher brancher(ensemble_, *contest_, std::make_shared<const Table>(std::move(*compiled.table)),
                              engine_->quick);
            for (int feature = 0; feature < ensemble_.features(); ++feature)
                brancher.reset(feature, box[feature], near_[feature]);
            table_ = &brancher.table(), within_ = &box;
            if (brancher.promising(terms_) && brancher.search(*this, learned_))
                return true;
        } else if (compiled.split >= 0) {
            const Ensemble::Node &node = ensemble_.nodes[compiled.split];
            const bool near_left = contains(ensemble_.test(node), near_[node.feature]);
            for (bool left : {near_left, !near_left}) {
                boxes.push_back(box);
                select(box[node.feature], ensemble_.test(node), left, boxes.back()[node.feature]);
            }
        }
    }
    return false;
}

// Whether a blend may win in a box, given the most slack of each voter.
bool Search::viable(const Box &box, const std::vector<Gain> &slacks) const {
    const Blend &blend = ensemble_.blends[contest_->label];
    std::vector<double> scores = terms_.start;
    for (size_t f = 0; f < terms_.of.size(); ++f)
        for (int unit = 0; unit < blend.units && !terms_.of[f].empty(); ++unit) {
            double most = -HUGE_VAL;
            for (size_t i = 0; i < box[f].size(); i += 2)
                for (int place = box[f][i]; place < box[f][i + 1]; ++place)
                    most = std::max(most, terms_.of[f][place * blend.units + unit]);
            scores[unit] += most;
        }
    for (int part = 0; part < ensemble_.parts(); ++part)
        scores.push_back(static_cast<double>(slacks[part]) * ensemble_.grain(part));
    return blend.spare(scores.data()) >= 0;
}

void Search::poll() {
    steps_ += ensemble_.parts();
    if (steps_ % 16 < ensemble_.parts() || table_->wide)
        host_.poll();
    if (steps_ > limit_)
        throw Spent();
}

int Search::classify() {
    const int winner = ensemble_.winner(scores_);
    return winner >= 0 ? winner : host_.classify(point_, scores_);
}

// How the contest ends at the point just scored.
Outcome Search::outcome() const {
    Outcome worst = Outcome::wins;
    for (int other : contest_->others)
        worst = std::min(worst, ensemble_.compare(scores_, contest_->label, other));
    return worst;
}

bool Search::point(const std::vector<int> &positions) {
    if (!engine_->decides())
        return false;
    for (int feature = 0; feature < ensemble_.features(); ++feature) {
        const int *range = &table_->start[positions[feature]];
        select((*within_)[feature], {range, range + 2}, true, scratch_);
        point_[feature] = nearest(scratch_, near_[feature]);
    }
    ensemble_.score(point_, scores_);
    return outcome() == Outcome::wins && satisfies(engine_->clauses, point_);
}

// The contest's scores are the same all over this box, so one point speaks for it, unless they are
// so close that the other classes' scores have a say through the softmax.
bool Search::box(Brancher &brancher, bool single) {
    Box box(box_.size());
    for (int feature = 0; feature < ensemble_.features(); ++feature) {
        select((*within_)[feature], brancher.domains().places(feature), true, box[feature]);
        point_[feature] = nearest(box[feature], near_[feature]);
    }
    ensemble_.score(point_, scores_);
    const Outcome result = outcome();
    const bool bystanders = !table_->all_trees && static_cast<int>(contest_->others.size()) + 1 < ensemble_.classes();
    if (table_->coarse || !single || (result == Outcome::close && bystanders)) {
        const Table *table = table_;
        const Box *within = within_;
        const size_t known = learned_.size();
        const bool found = search_fresh(std::move(box), !table->coarse || table->all_trees);
        table_ = table, within_ = within;
        std::for_each(learned_.begin() + known, learned_.end(), [&](const Clause &clause) { brancher.learn(clause); });
        return found;
    }
    if (result == Outcome::loses || (result == Outcome::close && !ensemble_.has_units() && !wanted_[classify()]))
        return false;
    if (engine_->decides() && satisfies(engine_->clauses, point_))
        return true;
    if (admit(box))
        return true;
    brancher.learn(learned_.back());
    return false;
}

} // namespace suffice
