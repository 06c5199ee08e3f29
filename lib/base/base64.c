#include "base/base64.h"

#include <stdint.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

void buffer_add_base64(Buffer *buffer, const char *bytes, size_t length)
{
    static const char ALPHABET[] = LETTERS_AND_DIGITS "+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < length ? (unsigned char)bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buffer_add(buffer, at + i <= length ? &ALPHABET[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
}

void buffer_add_base64url_decoded(Buffer *buffer, const char *text)
{
    static const char ALPHABET[] = LETTERS_AND_DIGITS "-_";
    uint32_t bits = 0;
    int count = 0;
    for (const char *digit; *text && (digit = strchr(ALPHABET, *text)); text++) {
        bits = bits << 6 | (uint32_t)(digit - ALPHABET);
        count += 6;
        if (count >= 8) {
            count -= 8;
            char byte = (char)(bits >> count);
            buffer_add(buffer, &byte, 1);
        }
    }
}
