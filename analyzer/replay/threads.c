/* Follows a thread through its teams and the calls of its runtime, and turns its records into events of threads. The
 * program's own code may run inside such a call, as a task does in a barrier. Each part between is then a call. */
#include "analyzer/replay/walker.h"
#include "formats/base/hash.h"

/* For a barrier outside all teams, and for one of a team that is not defined. */
#define NO_TEAM_OBJECT UINT64_MAX
#define OWN_TEAM_OBJECT(track) pair_key(1, track)

static void add_event(struct track *self, struct thread_event event) {
    struct stream **events = &self->replay->data[self->thread.track].thread_events;
    if (!self->replay->needs.waits)
        return;
    if (!*events) {
        *events = stream_new(&self->replay->store, sizeof event);
        *STREAM_ADD(*events, struct thread_event) =
            (struct thread_event){self->facts->first_ticks, .call = NONE, .working_change = 1};
    }
    event.call =
        event.deed == DEED_GIVES ? (uint32_t)self->facts->call_count - (self->threads.call.depth > 0) : event.call;
    *STREAM_ADD(*events, struct thread_event) = event;
}

static bool is_without_work(const struct thread_call *call) {
    return call->subject == SUBJECT_SIGNAL || call->subject == SUBJECT_THREAD_END || call->subject == SUBJECT_FORK;
}

static bool is_barrier(const struct thread_call *call) {
    return call->subject == SUBJECT_BARRIER || call->subject == SUBJECT_TEAM_BARRIER;
}

/* Records that follow its Enter may still say what a call waits for. So its start is told as late as can be. */
static void tell_of_start(struct track *self) {
    struct thread_call *call = &self->threads.call;
    if (call->depth == 0 || call->has_told)
        return;
    call->has_told = true;
    call->rests = is_without_work(call);
    bool arrives = is_barrier(call) && !call->is_settled;
    if (arrives || call->rests || call->role == CALL_SIGNAL)
        add_event(self,
                  (struct thread_event){call->begin_ticks, call->object, .call = NONE,
                                        .subject = call->role == CALL_SIGNAL ? SUBJECT_SIGNAL : call->subject,
                                        call->rests ? DEED_NONE : DEED_GIVES, .working_change = (int8_t)-call->rests});
}

static void act(struct track *self, uint64_t ticks, enum deed deed, enum subject subject, uint64_t object) {
    struct thread_call *call = &self->threads.call;
    bool is_its_wait = call->depth > 0 && subject == call->subject && deed != DEED_GIVES;
    tell_of_start(self);
    add_event(self,
              (struct thread_event){ticks, object, call->begin_ticks, call->depth > 0 ? call->number : NONE,
                                    call->system_id, subject, deed, is_its_wait && call->was_blocked, 0, call->role});
    call->is_settled |= is_its_wait;
}

static uint32_t innermost_team(const struct track *self) {
    const struct thread_walk *own = &self->threads;
    return own->teams.count > 0 ? own->teams.items[own->teams.count - 1].team : NONE;
}

void walk_begin_thread_call(struct track *self, uint8_t role, uint32_t number) {
    struct thread_call *call = &self->threads.call;
    *call = (struct thread_call){self->frames.count, self->real_ticks, .number = number, .role = role, SUBJECT_NONE};
    self->facts->has_thread_events = true;
    if (role == CALL_THREAD_BARRIER) {
        call->subject = SUBJECT_TEAM_BARRIER;
        call->object = self->threads.teams.count == 0 ? NO_TEAM_OBJECT
                       : innermost_team(self) == NONE ? OWN_TEAM_OBJECT(self->thread.track)
                                                      : innermost_team(self);
        call->is_settled = top_frame(self)->is_fold;
    } else if (role == CALL_TASK_WAIT) {
        call->subject = SUBJECT_TASK_END;
        call->object = innermost_team(self);
        call->is_settled = top_frame(self)->is_fold;
    } else if (role == CALL_IDLE || role == CALL_AWAIT_SIGNAL) {
        call->subject = role == CALL_IDLE ? SUBJECT_FORK : SUBJECT_SIGNAL;
        call->was_blocked = true;
    }
    if (role == CALL_IDLE &&
        vocabulary_is_between_threads(self->replay->vocabulary, ACTIVITY_IDLE, top_frame(self)->region)) {
        call->is_settled = true;
        self->threads.between = *call;
        self->threads.has_ended = self->facts->has_thread_end = false;
    }
}

void walk_end_thread_call(struct track *self) {
    struct thread_call *call = &self->threads.call;
    bool is_left = self->frames.count < call->depth;
    bool takes_by_ending = is_barrier(call) || call->role == CALL_TASK_WAIT || call->role == CALL_AWAIT_SIGNAL;
    tell_of_start(self);
    if (call->subject != SUBJECT_NONE && !call->is_settled && (is_left || !takes_by_ending))
        act(self, self->real_ticks,
            self->has_ended   ? DEED_HANGS
            : takes_by_ending ? DEED_TAKES
                              : DEED_GIVES_UP,
            call->subject, call->object);
    if (call->rests)
        add_event(self, (struct thread_event){self->real_ticks, .call = NONE, .working_change = 1});
    *call = (struct thread_call){0};
}

/* Enters or leaves one of the events that no record names. */
static void set_event(struct track *self, uint32_t region, bool *is_in, uint64_t ticks, bool enters) {
    bool changes = region != NONE && enters != *is_in;
    *is_in = enters;
    if (!changes)
        return;
    advance(self, later(ticks, self->real_ticks));
    if (enters)
        walk_enter(self, region, 0);
    else
        walk_leave(self, region);
}

static void set_idle(struct track *self, uint64_t ticks, bool is_idle) {
    set_event(self, self->vocabulary->idle_region, &self->threads.is_idle, ticks, is_idle);
}

static void set_forking(struct track *self, uint64_t ticks, bool is_forking) {
    set_event(self, self->vocabulary->fork_region, &self->threads.is_forking, ticks, is_forking);
}

/* NONE if it is not known. */
static uint32_t master_of(const struct track *self, uint32_t team) {
    uint32_t rank = rank_of_track(self->replay, self->thread.track);
    const struct team *known = definitions_team(self->replay->definitions, rank, team);
    return known && known->size > 0 ? (uint32_t)tracks_of_rank(self->replay, rank).first + known->threads[0] : NONE;
}

static bool is_main(const struct track *self) {
    return self->thread.track == tracks_of_rank(self->replay, rank_of_track(self->replay, self->thread.track)).first;
}

/* Also leaves those inside it, whose ends a pause left out. False if the thread is not known to be in it. */
static bool leave_team(struct thread_walk *own, uint32_t team) {
    for (size_t depth = own->teams.count; depth-- > 0;) {
        if (own->teams.items[depth].team == team) {
            own->teams.count = depth;
            return true;
        }
    }
    return false;
}

static void begin_team(struct track *self, const struct record *record) {
    struct thread_walk *own = &self->threads;
    uint32_t master = own->is_forking ? self->thread.track : master_of(self, record->team);
    bool is_master = master == self->thread.track || (master == NONE && is_main(self));
    set_forking(self, record->time_ticks, false);
    if (!is_master && !self->facts->is_worker && self->facts->creator == NONE)
        self->facts->creator = master;
    self->facts->is_worker |= !is_master;
    if (own->call.role == CALL_IDLE && !is_master)
        act(self, record->time_ticks, DEED_TAKES, SUBJECT_FORK, master);
    set_idle(self, record->time_ticks, false);
    /* Only a thread that forks can be in a team twice: in regions of its own alone, one inside the other. */
    if (!is_master)
        leave_team(own, record->team);
    if (own->teams.count < MAX_DEPTH)
        *MUST_ADD(&own->teams) = (struct open_team){record->team, is_master};
}

static void end_team(struct track *self, const struct record *record) {
    struct thread_walk *own = &self->threads;
    bool is_master = leave_team(own, record->team)
                         ? own->teams.items[own->teams.count].is_master
                         : is_main(self) || master_of(self, record->team) == self->thread.track;
    self->facts->is_worker |= !is_master;
    set_idle(self, record->time_ticks, !is_master && own->teams.count == 0);
}

static void block(struct thread_call *call, enum subject subject, const struct record *record) {
    if (call->depth == 0 || call->has_told)
        return;
    call->subject = (uint8_t)subject;
    call->object = record->object;
    call->system_id = record->kind == RECORD_BLOCKED ? record->peer : 0;
    call->was_blocked = record->kind == RECORD_BLOCKED;
}

/* The trace does not say on which others a task depends. It was ready when the last of the team's ended before it. */
static void await_dependences(struct track *self, const struct record *record) {
    const struct thread_call *call = &self->threads.call;
    if (call->role == CALL_THREAD_BARRIER || call->role == CALL_TASK_WAIT)
        add_event(self, (struct thread_event){record->time_ticks, record->team, call->begin_ticks, call->number,
                                              .subject = SUBJECT_TASK_END, DEED_TAKES, .role = call->role});
}

/* On a shared track, the time before it was a wait for its creation. */
static void begin_thread(struct track *self, const struct record *record) {
    struct thread_call *between = &self->threads.between;
    if (between->depth == 0)
        act(self, record->time_ticks, DEED_TAKES, SUBJECT_THREAD_START, record->object);
    else
        add_event(self, (struct thread_event){record->time_ticks, record->object, between->begin_ticks, between->number,
                                              .subject = SUBJECT_THREAD_START, DEED_TAKES, .role = CALL_IDLE});
    between->depth = 0;
}

void walk_add_thread_record(struct track *self, const struct record *record) {
    struct thread_call *call = &self->threads.call;
    uint64_t ticks = record->time_ticks;
    if (!self->is_thread)
        return;
    self->facts->has_thread_events = true;
    switch (record->kind) {
    case RECORD_FORK:
        act(self, ticks, DEED_GIVES, SUBJECT_FORK, self->thread.track);
        set_forking(self, ticks, true);
        break;
    case RECORD_JOIN:
        set_forking(self, ticks, false);
        self->facts->last_join_ticks = self->threads.teams.count == 0 ? ticks : self->facts->last_join_ticks;
        break;
    case RECORD_TEAM_BEGIN:
        begin_team(self, record);
        break;
    case RECORD_TEAM_END:
        end_team(self, record);
        break;
    case RECORD_ACQUIRE:
    case RECORD_RELEASE:
        /* Score-P numbers the locks of each paradigm by themselves. */
        act(self, ticks, record->kind == RECORD_ACQUIRE ? DEED_TAKES : DEED_GIVES, SUBJECT_LOCK,
            definitions_are_spurs(self->replay->definitions) ? record->object
                                                             : pair_key(record->code, (uint32_t)record->object));
        break;
    case RECORD_TASK_CREATE:
    case RECORD_TASK_SWITCH:
        if ((uint32_t)record->object != 0)
            act(self, ticks, record->kind == RECORD_TASK_CREATE ? DEED_GIVES : DEED_TAKES, SUBJECT_TASK_START,
                hash_number(record->object, record->team));
        if ((uint32_t)record->object != 0 && record->kind == RECORD_TASK_SWITCH)
            await_dependences(self, record);
        break;
    case RECORD_TASK_COMPLETE:
        act(self, ticks, DEED_GIVES, SUBJECT_TASK_END, record->team);
        break;
    case RECORD_THREAD_CREATE:
        act(self, ticks, DEED_GIVES, SUBJECT_THREAD_START, record->object);
        break;
    case RECORD_THREAD_BEGIN:
        begin_thread(self, record);
        break;
    case RECORD_THREAD_END:
        set_idle(self, ticks, false);
        self->threads.has_ended = self->facts->has_thread_end = true;
        act(self, ticks, DEED_GIVES, SUBJECT_THREAD_END, record->object);
        break;
    case RECORD_THREAD_JOINED:
        if (call->subject != SUBJECT_THREAD_END)
            block(call, SUBJECT_THREAD_END, record);
        act(self, ticks, DEED_TAKES, SUBJECT_THREAD_END, record->object);
        break;
    case RECORD_BLOCKED:
        if (record->code < BLOCKER_COUNT)
            block(call, record->code, record);
        break;
    case RECORD_SIGNAL:
    case RECORD_WOKEN:
        act(self, ticks, record->kind == RECORD_SIGNAL ? DEED_GIVES : DEED_TAKES, SUBJECT_SIGNAL, record->object);
        break;
    default:
        call->is_settled = true;
        call->system_id = record->peer;
        act(self, ticks, DEED_WAITED, call->depth > 0 ? call->subject : SUBJECT_NONE, record->count);
    }
}

/* A worker learns only later when the barrier at the end of a region let it go, and a kill may come before that. */
static void end_last_region(struct track *self, const struct track_facts *main) {
    struct thread_walk *own = &self->threads;
    if (own->call.role != CALL_THREAD_BARRIER || own->teams.count != 1 ||
        main->last_join_ticks <= own->call.begin_ticks ||
        master_of(self, innermost_team(self)) != main - self->replay->tracks)
        return;
    advance(self, later(earlier(main->last_join_ticks, self->last_ticks), self->real_ticks));
    while (self->frames.count > 1 &&
           self->replay->definitions->regions.items[top_frame(self)->region].kind == REGION_OPENMP)
        walk_close_frame(self, self->frames.count - 1);
    end_team(self, &(struct record){self->real_ticks, .team = innermost_team(self)});
}

bool walk_end_teams(struct track *self) {
    if (!self->facts->is_worker || is_main(self))
        return false;
    const struct track_facts *main =
        &self->replay->tracks[tracks_of_rank(self->replay, rank_of_track(self->replay, self->thread.track)).first];
    end_last_region(self, main);
    if (self->threads.is_idle && !self->threads.has_ended && !self->is_cut && main->has_records)
        self->last_ticks = later(self->last_ticks, main->last_ticks);
    bool is_idle = self->threads.is_idle;
    set_idle(self, self->last_ticks, false);
    return is_idle;
}

void walk_end_thread(struct track *self) {
    if (self->facts->has_thread_events)
        add_event(self, (struct thread_event){self->real_ticks, .call = NONE, .working_change = -1});
}
