#include "calendar/words.h"

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

const char DAY_NAMES[7][sizeof("wednesday")] = {"sunday",   "monday", "tuesday", "wednesday",
                                                "thursday", "friday", "saturday"};

/* The first that matches wins, so a phrase comes before its first word. */
static const struct {
    char text[15];
    unsigned char kind, value;
} PHRASES[] = {
    /* clang-format off */
    {"weekend", WORD_DAYS, WEEKEND}, {"weekends", WORD_DAYS, WEEKEND},
    {"weekday", WORD_DAYS, EVERY_DAY & ~WEEKEND}, {"weekdays", WORD_DAYS, EVERY_DAY & ~WEEKEND},
    {"daily", WORD_DAYS, EVERY_DAY}, {"everyday", WORD_DAYS, EVERY_DAY},
    {"every day", WORD_DAYS, EVERY_DAY}, {"each day", WORD_DAYS, EVERY_DAY},
    {"1st", WORD_WEEK, 0}, {"first", WORD_WEEK, 0}, {"2nd", WORD_WEEK, 1}, {"second", WORD_WEEK, 1},
    {"3rd", WORD_WEEK, 2}, {"third", WORD_WEEK, 2}, {"4th", WORD_WEEK, 3}, {"fourth", WORD_WEEK, 3},
    {"5th", WORD_WEEK, 4}, {"fifth", WORD_WEEK, 4}, {"last", WORD_WEEK, LAST_WEEK},
    {"noon", WORD_TIME, 12}, {"12 noon", WORD_TIME, 12}, {"midday", WORD_TIME, 12},
    {"midnight", WORD_TIME, 24}, {"12 midnight", WORD_TIME, 24}, {"all day", WORD_ALL_DAY, 0},
    {"--", WORD_TO, 0}, {"-", WORD_TO, 0}, {"..", WORD_TO, 0}, {"to", WORD_TO, 0},
    {"through", WORD_TO, 0}, {"thru", WORD_TO, 0}, {"until", WORD_TO, 0}, {"till", WORD_TO, 0},
    {"til", WORD_TO, 0},
    {"and", WORD_AND, 0}, {"&", WORD_AND, 0}, {"+", WORD_AND, 0}, {"/", WORD_AND, 0},
    {"of the month", WORD_MONTHLY, 0}, {"of month", WORD_MONTHLY, 0}, {"of every month", WORD_MONTHLY, 0},
    {"of each month", WORD_MONTHLY, 0}, {"in the month", WORD_MONTHLY, 0}, {"every month", WORD_MONTHLY, 0},
    {"each month", WORD_MONTHLY, 0}, {"monthly", WORD_MONTHLY, 0},
    {"every", WORD_EVERY, 0}, {"each", WORD_EVERY, 0}, {"between", WORD_BETWEEN, 0},
    {"from", WORD_FILLER, 0}, {"on", WORD_FILLER, 0}, {"at", WORD_FILLER, 0}, {"the", WORD_FILLER, 0},
    /* clang-format on */
};

/* Text that is pasted from a calendar or a document has these. Gives the length of the one at `text`. */
static size_t read_typography(const char *text, char *ret)
{
    static const char SPACES[][4] = {"\u00a0", "\u2009", "\u202f"};
    static const char DASHES[][4] = {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212"};
    for (size_t i = 0; i < ARRAY_SIZE(SPACES) + ARRAY_SIZE(DASHES); i++) {
        const char *each = i < ARRAY_SIZE(SPACES) ? SPACES[i] : DASHES[i - ARRAY_SIZE(SPACES)];
        if (after_prefix(text, each)) {
            *ret = i < ARRAY_SIZE(SPACES) ? ' ' : '-';
            return strlen(each);
        }
    }
    return 0;
}

char *words_simplify(const char *text)
{
    char *simple = xcalloc(strlen(text) + 1, 1), *end = simple;
    while (*text) {
        char next = *text;
        size_t length = read_typography(text, &next);
        text += length ? length : 1;
        if (strchr(",\t\n\v\f\r", next))
            next = ' ';
        if (next >= 'A' && next <= 'Z')
            next = LETTERS[next - 'A'];
        if (next != ' ' || (end > simple && end[-1] != ' '))
            *end++ = next;
    }
    return simple;
}

static bool is_letter(char character)
{
    return character >= 'a' && character <= 'z';
}

/* Each reader fills `word` from its text and gives what follows it, or gives NULL. */
static const char *read_phrase(Word *word)
{
    FOR_EACH (phrase, PHRASES, ARRAY_SIZE(PHRASES)) {
        const char *end = after_prefix(word->text, phrase->text);
        if (end && !(is_letter(end[-1]) && is_letter(*end))) {
            word->kind = phrase->kind;
            word->value = phrase->value;
            word->time = phrase->value * HOURS;
            word->form = word->time == DAYS ? TIME_MIDNIGHT : TIME_NOON;
            return end;
        }
    }
    return NULL;
}

static const char *skip_full_stop(const char *text)
{
    return text + (text[0] == '.' && text[1] != '.');
}

static const char *read_day(Word *word)
{
    size_t length = strspn(word->text, LETTERS);
    size_t stem = length > strlen("sat") && word->text[length - 1] == 's' ? length - 1 : length;
    for (unsigned day = 0; stem >= 2 && day < 7; day++) {
        if (strncmp(DAY_NAMES[day], word->text, stem) == 0) {
            word->kind = WORD_DAY;
            word->value = day;
            const char *end = skip_full_stop(word->text + length);
            return end + (*end == ':');
        }
    }
    return NULL;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* "am", " pm" or "p.m.". */
static const char *read_half_of_day(const char *text, bool *ret_afternoon)
{
    text += *text == ' ';
    if (*text != 'a' && *text != 'p')
        return NULL;
    const char *last = skip_full_stop(text + 1);
    *ret_afternoon = *text == 'p';
    return *last == 'm' ? skip_full_stop(last + 1) : NULL;
}

static const char *read_time(Word *word)
{
    size_t digits = strspn(word->text, DIGITS);
    /* Three digits are what YAML makes of 0200, which it takes for octal. */
    if (digits != 1 && digits != 2 && digits != 4)
        return NULL;
    int hours = digits == 1 ? *word->text - '0' : two_digits(word->text);
    int rest[2] = {digits == 4 ? two_digits(word->text + 2) : 0};
    const char *end = word->text + digits;
    bool dotted = *end == '.' && strspn(end + 1, DIGITS) > 0, afternoon = false;
    word->form = digits == 4 ? TIME_FOUR_DIGITS : TIME_HOUR;
    for (int i = 0; digits < 4 && i < 2 && (*end == ':' || (dotted && i == 0)); i++, end += strlen(":00")) {
        if (strspn(end + 1, DIGITS) != 2)
            return NULL;
        rest[i] = two_digits(end + 1);
        word->form = TIME_COLON;
    }
    const char *after_half = read_half_of_day(end, &afternoon);
    /* Without am or pm, "01.05" may be a date. */
    if (after_half ? hours > 12 : dotted)
        return NULL;
    if (after_half) {
        hours = hours % 12 + (afternoon ? 12 : 0);
        word->form = TIME_AM_PM;
        end = after_half;
    }
    word->kind = WORD_TIME;
    word->time = hours * HOURS + rest[0] * MINUTES + rest[1] * SECONDS;
    return rest[0] < 60 && rest[1] < 60 && word->time <= DAYS && !is_letter(*end) ? end : NULL;
}

static Word read_word(const char *text)
{
    Word word = {.text = text + (*text == ' ')};
    const char *end = *word.text ? read_phrase(&word) : word.text;
    if (!end)
        end = is_letter(*word.text) ? read_day(&word) : read_time(&word);
    if (!end) {
        word.kind = WORD_UNKNOWN;
        end = word.text + strcspn(word.text, " -");
    }
    word.length = (int)(end - word.text);
    return word;
}

void words_next(Words *words)
{
    Word *word = &words->word;
    do {
        *word = read_word(word->text + word->length);
        words->every |= word->kind == WORD_EVERY;
        words->monthly |= word->kind == WORD_MONTHLY;
        words->between |= word->kind == WORD_BETWEEN;
    } while (word->kind >= WORD_FILLER);
    if (words->between && (word->kind == WORD_AND || word->kind == WORD_TO)) {
        word->kind = WORD_TO;
        words->between = false;
    }
}

Words words_start(const char *text)
{
    Words words = {.word.text = text};
    words_next(&words);
    return words;
}

bool words_take(Words *words, WordKind kind)
{
    if (words->word.kind != kind)
        return false;
    words_next(words);
    return true;
}

WordKind words_peek(const Words *words)
{
    Words ahead = *words;
    words_next(&ahead);
    return ahead.word.kind;
}
