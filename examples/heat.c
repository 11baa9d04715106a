// Heat flows into a plate from its top edge. Time is sequential, so its loop stays on the host; the
// plate stays on the device from the first step to the last.
static void step(int n, const float now[n][n], float next[n][n]) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            next[y][x] = 0.25f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
}

void heat(int n, int steps, float plate[n][n], float scratch[n][n]) {
    for (int x = 0; x < n; x++) plate[0][x] = scratch[0][x] = 100;
    for (int t = 0; t < steps; t += 2) {
        step(n, plate, scratch);
        step(n, scratch, plate);
    }
}
