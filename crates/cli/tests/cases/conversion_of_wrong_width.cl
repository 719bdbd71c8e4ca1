/* adamant case 1
about = "A scalar given to a vector conversion is refused at its line."
expect_build_error = [":7:", "convert_short4"]
*/
kernel void widens(global short4 *out)
{
    *out = convert_short4(7);
}
