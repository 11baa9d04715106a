int variable = 1;
int copy = variable + 1; // error: must be a constant
_Static_assert(sizeof(long) == 4, "needs 32 bits"); // error: needs 32 bits

int constants(int n) {
    enum { BAD = 1 / 0 }; // error: must be a constant
    static int room[n]; // error: must be a constant
    int pair[2] = {1, 2, 3}; // error: too many
    int far[2] = {[2] = 1}; // error: no element 2
    char word[2] = "long"; // error: does not fit
    int sized[n] = {0}; // error: variable-length
    char huge[1l << 50]; // error: too large
    return copy;
}
