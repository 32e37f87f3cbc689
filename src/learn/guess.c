#include "course.h"

#include <stdlib.h>

enum { MORE_PAUSES = 30, MAX_ROUNDS = 4 };

static const Finding *top_finding(const LessonEvidence *evidence)
{
    const GArray *findings = evidence->analysis->findings;
    return findings->len > 0 ? &g_array_index(findings, Finding, 0) : NULL;
}

static const char *line_text(const LessonEvidence *evidence, const Finding *finding, int line)
{
    return recording_statement(evidence->recording, finding->step.location->file, line);
}

static bool tells_the_story(const LessonEvidence *evidence, const char *const *texts)
{
    const Finding *top = top_finding(evidence);
    return top && contains_any(line_text(evidence, top, top->step.location->line), texts);
}

static bool is_caller(const Finding *finding, int line)
{
    for (unsigned i = 0; i < finding->chain->len; i++)
        if (g_array_index(finding->chain, Step, i).location->line == line)
            return true;
    return false;
}

static void answer(const Course *course, const LessonEvidence *evidence, const char *const *texts,
                   int guess)
{
    const Finding *top = top_finding(evidence);
    const Location *at = top->step.location;
    if (guess == at->line || contains_any(line_text(evidence, top, guess), texts))
        say(course, TONE_GOOD, "Yes, line %d.", guess);
    else if (guess && is_caller(top, guess))
        say(course, TONE_PLAIN,
            "Close: line %d is on the way there, and a line below it is on the same pauses.",
            guess);
    else if (guess)
        say(course, TONE_BAD, "The pauses do not point at line %d.", guess);
    show(course, TONE_STRONG, "pausesample names line %d, in %s:", at->line, at->function);
    show(course, TONE_STRONG, "  %6d | %s", at->line, line_text(evidence, top, at->line) ?: "");
    g_autofree char *share = share_label(top->share, "about ");
    say(course, TONE_PLAIN, "It was on %u of %u pauses, so it takes %s of the time.",
        top->pauses->len, evidence->analysis->usable, share);
}

bool course_guess(Course *course, const char *const *texts, Range *share, GError **error)
{
    g_autofree char *guess =
        ask(course, "Which line would you change? Type its number, or Enter to be told.");
    if (!guess)
        return true;
    g_auto(LessonEvidence) evidence = course_evidence(course);
    for (int round = 0; round < MAX_ROUNDS && !tells_the_story(&evidence, texts); round++) {
        if (round == 0)
            say(course, TONE_PLAIN,
                "So few pauses can mislead. When in doubt, take more: here are %d.", MORE_PAUSES);
        /* Longer each time: on a loaded machine, a second shows only a few instants. */
        if (!course_sample(course, MORE_PAUSES, 1 << round, error))
            return false;
        evidence_clear(&evidence);
        evidence = course_evidence(course);
    }
    if (!top_finding(&evidence))
        return fail(error,
                    "no line stood out. Try the lesson again when the machine is less busy.");
    answer(course, &evidence, texts, (int)strtol(guess, NULL, 10));
    *share = top_finding(&evidence)->share;
    if (!tells_the_story(&evidence, texts))
        say(course, TONE_PLAIN,
            "On most machines another line comes first, and what follows is about that one.");
    return true;
}
